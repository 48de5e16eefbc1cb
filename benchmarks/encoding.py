"""Photos encoded a second, by Eyecatch and by a plain `transformers` loop.

    python benchmarks/encoding.py FOLDER

Both start from the files, and use the same model, size and device. Eyecatch's time also covers
loading the model, making thumbnails and storing everything, in a new store each round.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
from transformers.utils import logging

from eyecatch.hardware import choose_device
from eyecatch.media import IMAGE, EncoderSettings, encode_media, find_media

PLAIN_BATCH_SIZE = 32


def eyecatch_rate(paths: list[Path], settings: EncoderSettings) -> float:
    with tempfile.TemporaryDirectory() as store:
        start = time.perf_counter()
        with encode_media(IMAGE, paths, settings, Path(store)) as features:
            # Identical files are encoded once, and count once.
            return features.encoded / (time.perf_counter() - start)


@torch.inference_mode()
def plain_rate(paths: list[Path], settings: EncoderSettings) -> float:
    device = choose_device()
    model = AutoModel.from_pretrained(settings.image).to(device)
    processor = AutoImageProcessor.from_pretrained(settings.image, backend="pil")
    side = settings.image_size
    sizes = {"size": {"shortest_edge": side}}
    if processor.crop_size:
        sizes["crop_size"] = {"height": side, "width": side}
    start = time.perf_counter()
    for first in range(0, len(paths), PLAIN_BATCH_SIZE):
        batch = paths[first : first + PLAIN_BATCH_SIZE]
        images = [Image.open(path).convert("RGB") for path in batch]
        inputs = processor(images=images, return_tensors="pt", **sizes).to(device)
        model(**inputs).pooler_output.cpu()
    return len(paths) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="microsoft/resnet-18")
    parser.add_argument("--size", type=int, default=160)
    parser.add_argument("--images", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    logging.set_verbosity_error()
    logging.disable_progress_bar()

    paths = list(find_media(IMAGE, arguments.folder).values())[: arguments.images]
    settings = EncoderSettings(image=arguments.model, image_size=arguments.size)
    for warm_up in (plain_rate, eyecatch_rate):
        warm_up(paths[:PLAIN_BATCH_SIZE], settings)
    rounds = [
        (plain_rate(paths, settings), eyecatch_rate(paths, settings))
        for _ in range(arguments.rounds)
    ]
    plain, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"{arguments.model} at {arguments.size} px, {len(paths)} photos, on {choose_device()}")
    print(f"plain transformers loop {plain:8.1f} images a second")
    print(f"eyecatch                {ours:8.1f} images a second")
    print(f"ratio                   {ours / plain:8.2f}x")


if __name__ == "__main__":
    main()
