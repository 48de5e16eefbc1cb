"""Texts and clips encoded a second, by Eyecatch and by plain `transformers` loops.

    python benchmarks/text_and_audio.py TABLE.parquet COLUMN CLIPS

Eyecatch's time also covers loading the model, hashing the content and storing the features.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
import soundfile
import soxr
import torch
from transformers import AutoModel, AutoTokenizer, audio_utils

from eyecatch.hardware import choose_device
from eyecatch.media import AUDIO, TEXT, EncoderSettings, Modality, encode_media, find_media
from eyecatch.media.log_mel import BANDS, HOP, RATE, WINDOW

PLAIN_BATCH_SIZE = 32


def eyecatch(modality: Modality, sources: list, **encoders: str) -> None:
    settings = EncoderSettings(**encoders)
    with tempfile.TemporaryDirectory() as at, encode_media(modality, sources, settings, Path(at)):
        pass


@torch.inference_mode()
def plain_text(model: torch.nn.Module, tokenizer: Callable, texts: list[str]) -> None:
    for first in range(0, len(texts), PLAIN_BATCH_SIZE):
        batch = texts[first : first + PLAIN_BATCH_SIZE]
        tokens = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
        mask = tokens.to(model.device)["attention_mask"][..., None]
        ((model(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)).cpu()


def plain_log_mel(paths: list[Path]) -> None:
    window = audio_utils.window_function(WINDOW)
    filters = audio_utils.mel_filter_bank(WINDOW // 2 + 1, BANDS, 0, RATE / 2, RATE)
    for path in paths:
        samples = soxr.resample(*soundfile.read(path), RATE)
        levels = audio_utils.spectrogram(
            samples, window, WINDOW, HOP, power=2, mel_filters=filters, log_mel="log"
        )
        levels.mean(axis=1), levels.std(axis=1)


def report(name: str, encode: Callable[[list], None], sources: list) -> None:
    encode(sources[:PLAIN_BATCH_SIZE])
    start = time.perf_counter()
    encode(sources)
    print(f"{name:20} {len(sources) / (time.perf_counter() - start):8.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("column")
    parser.add_argument("clips", type=Path)
    parser.add_argument("--texts", type=int, default=3000)
    arguments = parser.parse_args()

    column = pq.read_table(arguments.table)[arguments.column]
    texts = column.drop_null().unique().to_pylist()[: arguments.texts]
    paths = list(find_media(AUDIO, arguments.clips).values())
    model = AutoModel.from_pretrained(TEXT.model).to(choose_device())
    tokenizer = AutoTokenizer.from_pretrained(TEXT.model)
    print(f"{len(texts)} texts and {len(paths)} clips, on {choose_device()}")
    report("text, plain loop", partial(plain_text, model, tokenizer), texts)
    report("text, eyecatch", partial(eyecatch, TEXT), texts)
    report("ngrams, eyecatch", partial(eyecatch, TEXT, text="ngrams"), texts)
    report("log-mel, plain loop", plain_log_mel, paths)
    report("log-mel, eyecatch", partial(eyecatch, AUDIO), paths)


if __name__ == "__main__":
    main()
