"""Which encoder the settings mean, and its fingerprint in the cache, without loading it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from eyecatch.errors import EyecatchError
from eyecatch.media import hub
from eyecatch.media.pixels import PixelEncoder
from eyecatch.media.settings import (
    CONVOLUTIONAL_LAYERS,
    CONVOLUTIONAL_SIZE,
    PIXELS,
    VGG,
    EncoderSettings,
)
from eyecatch.media.store import ImageStore

# Raise this when a change to decoding, fitting or an encoder alters the features.
RECIPE = 1
VGG_MODEL = "timm/vgg16.tv_in1k"
MODEL_SUFFIXES = (".json", ".safetensors", ".bin")


class Encoder(Protocol):
    """A frozen function from square pictures to raw features."""

    side: int

    def encode(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Map `[images, side, side, 3]` to `[images, width]`."""


@dataclass(frozen=True)
class EncoderChoice:
    """An encoder that is identified, but not yet loaded."""

    fingerprint: bytes
    load: Callable[[], Encoder]


def choose_encoder(settings: EncoderSettings, store: ImageStore) -> EncoderChoice:
    """Identify the encoder. Equal fingerprints mean equal features."""
    if settings.image == PIXELS:
        return EncoderChoice(_fingerprint(PIXELS), PixelEncoder)
    if settings.image == VGG:
        commit = hub.pinned_revision(VGG_MODEL, store)
        return EncoderChoice(_fingerprint(VGG, commit), lambda: _load_vgg(commit))
    folder = Path(settings.image)
    if folder.is_absolute() or folder.exists():
        revision, weights = None, _digest_model(folder)
    else:
        revision = weights = hub.pinned_revision(settings.image, store)
    fingerprint = _fingerprint(
        weights,
        settings.layers or ("default", CONVOLUTIONAL_LAYERS),
        settings.image_size or ("default", CONVOLUTIONAL_SIZE),
    )
    return EncoderChoice(fingerprint, lambda: _load_pretrained(settings, revision))


def _fingerprint(*parts: object) -> bytes:
    return hashlib.sha256(repr((RECIPE, *parts)).encode()).digest()[:12]


def _digest_model(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        problem = "is not a model's folder" if folder.exists() else "doesn't exist"
        raise EyecatchError(
            f"the image encoder {folder} {problem}.",
            "Give a folder written by save_pretrained, or ready vectors as .npz or .parquet.",
        )
    digests = []
    for path in sorted(folder.iterdir()):
        if path.suffix in MODEL_SUFFIXES and path.is_file():
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return "".join(digests)


def _load_vgg(revision: str) -> Encoder:
    from eyecatch.media.vgg import load_vgg

    return load_vgg(hub.download(VGG_MODEL, "model.safetensors", revision))


def _load_pretrained(settings: EncoderSettings, revision: str | None) -> Encoder:
    from eyecatch.media.pretrained import load_pretrained

    return load_pretrained(settings, revision)
