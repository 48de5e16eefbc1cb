"""Which encoder the settings mean, and its fingerprint in the cache, without loading it."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from eyecatch.errors import EyecatchError
from eyecatch.media import hub
from eyecatch.media.decoding import THUMBNAIL_SIDE, decode, fit_square, make_thumbnail
from eyecatch.media.log_mel import RATE, log_mel_statistics
from eyecatch.media.modalities import AUDIO, IMAGE, TEXT, Modality
from eyecatch.media.ngrams import hashed_ngrams
from eyecatch.media.pixels import PixelEncoder
from eyecatch.media.settings import CONVOLUTIONAL_LAYERS, CONVOLUTIONAL_SIZE, VGG, EncoderSettings
from eyecatch.media.sound import decode_sound
from eyecatch.media.store import MediaStore

# Raise this when a change to decoding, fitting or an encoder alters the features.
RECIPE = 1
VGG_MODEL, VGG_FILE = "timm/vgg16.tv_in1k", "model.safetensors"
MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".txt", ".model")


class PictureEncoder(Protocol):
    """A frozen function from square pictures to raw features."""

    side: int

    def encode(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Map `[images, side, side, 3]` to `[images, width]`."""


class Decoded(NamedTuple):
    """One item's content, as its encoder takes it."""

    value: Any
    thumbnail: bytes | None = None


class Encoder(NamedTuple):
    """A frozen function from content to raw features, in two stages."""

    decode: Callable[[bytes], Decoded]
    """Runs on many threads at once, and may raise `UnreadableError`."""
    encode: Callable[[list[Any]], NDArray[np.float32]]
    """Maps a batch of decoded values to `[values, width]`."""


@dataclass(frozen=True)
class EncoderChoice:
    """An encoder that is identified, but not yet loaded."""

    fingerprint: bytes
    load: Callable[[], Encoder]
    save: Callable[[Path], object] | None = None
    """Writes the files that `saved_encoder` needs, if it needs any, into an empty folder."""


def _of_pictures(encoder: PictureEncoder) -> Encoder:
    def decode_picture(content: bytes) -> Decoded:
        image = decode(content, max(encoder.side, THUMBNAIL_SIDE))
        return Decoded(fit_square(image, encoder.side), make_thumbnail(image))

    return Encoder(decode_picture, lambda pictures: encoder.encode(np.stack(pictures)))


def _decode_text(content: bytes) -> Decoded:
    return Decoded(content.decode())


BUILT_IN_ENCODERS = {
    IMAGE: _of_pictures(PixelEncoder()),
    TEXT: Encoder(_decode_text, hashed_ngrams),
    AUDIO: Encoder(lambda clip: Decoded(log_mel_statistics(decode_sound(clip, RATE))), np.stack),
}


def choose_encoder(
    modality: Modality, settings: EncoderSettings, store: MediaStore
) -> EncoderChoice:
    """Identify the encoder. Equal fingerprints mean equal features."""
    name = settings.of(modality)
    if name == modality.built_in:
        return EncoderChoice(fingerprint_of(name), lambda: BUILT_IN_ENCODERS[modality])
    if (modality, name) == (IMAGE, VGG):
        commit = hub.pinned_revision(IMAGE, VGG_MODEL, store)
        file = partial(hub.download, IMAGE, VGG_MODEL, VGG_FILE, commit)
        return EncoderChoice(
            fingerprint_of(VGG, commit),
            lambda: _load_vgg(file()),
            lambda folder: shutil.copyfile(file(), folder / VGG_FILE),
        )
    revision = revision_of(modality, name, store)
    weights = revision or _digest_model(Path(name))
    layers = settings.layers or ("default", CONVOLUTIONAL_LAYERS)
    size = settings.image_size or ("default", CONVOLUTIONAL_SIZE)
    fingerprint = fingerprint_of(
        weights, *((layers, size) if modality == IMAGE else [modality.name])
    )
    return EncoderChoice(
        fingerprint,
        partial(_load_pretrained, modality, settings, revision),
        partial(_save_pretrained, modality, name, revision),
    )


def require_encoder(
    modality: Modality, settings: EncoderSettings, store: MediaStore, fingerprint: str | None
) -> EncoderChoice:
    """Identify the encoder, which must be the one that gave any earlier features."""
    choice = choose_encoder(modality, settings, store)
    if fingerprint not in (None, choice.fingerprint.hex()):
        raise EyecatchError(
            f'the {modality.name} encoder "{settings.of(modality)}" has changed since the '
            "dataset was added, so new features would not be comparable with the stored ones.",
            "Restore its weights, or add the dataset again.",
        )
    return choice


def saved_encoder(modality: Modality, settings: EncoderSettings, folder: Path) -> EncoderChoice:
    """Return the encoder that was chosen by `settings` and saved in `folder`. It loads once."""

    def load() -> Encoder:
        if (name := settings.of(modality)) == modality.built_in:
            return BUILT_IN_ENCODERS[modality]
        if (modality, name) == (IMAGE, VGG):
            return _load_vgg(folder / VGG_FILE)
        local = settings.model_copy(update={modality.name: str(folder)})
        return _load_pretrained(modality, local, None)

    return EncoderChoice(fingerprint_of(folder, settings), cache(load))


def revision_of(modality: Modality, name: str, store: MediaStore) -> str | None:
    """Return the commit that a Hugging Face id is pinned to, or `None` for a model's folder."""
    folder = Path(name)
    if not (folder.is_absolute() or folder.exists()):
        return hub.pinned_revision(modality, name, store)
    if not (folder / "config.json").is_file():
        problem = "is not a model's folder" if folder.exists() else "doesn't exist"
        raise EyecatchError(
            f"the {modality.name} encoder {folder} {problem}.",
            "Give a folder written by save_pretrained. Items may have .npz or .parquet vectors.",
        )
    return None


def fingerprint_of(*parts: object) -> bytes:
    return hashlib.sha256(repr((RECIPE, *parts)).encode()).digest()[:12]


def _digest_model(folder: Path) -> str:
    digests = []
    for path in sorted(folder.iterdir()):
        if path.suffix in MODEL_SUFFIXES and path.is_file():
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return "".join(digests)


def _load_vgg(file: Path) -> Encoder:
    from eyecatch.media.vgg import load_vgg

    return _of_pictures(load_vgg(file))


def _save_pretrained(modality: Modality, name: str, revision: str | None, folder: Path) -> None:
    from eyecatch.media.loading import Checkpoint

    Checkpoint(modality, name, revision).save(folder)


def _load_pretrained(
    modality: Modality, settings: EncoderSettings, revision: str | None
) -> Encoder:
    from eyecatch.media.loading import Checkpoint
    from eyecatch.media.sentences import SentenceEncoder
    from eyecatch.media.speech import SpeechEncoder
    from eyecatch.media.vision import load_vision

    checkpoint = Checkpoint(modality, settings.of(modality), revision)
    if modality == TEXT:
        return Encoder(_decode_text, SentenceEncoder(checkpoint).encode)
    if modality == AUDIO:
        speech = SpeechEncoder(checkpoint)
        return Encoder(lambda clip: Decoded(decode_sound(clip, speech.rate)), speech.encode)
    return _of_pictures(load_vision(checkpoint, settings))
