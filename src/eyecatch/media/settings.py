"""The `[encoders]` table of a spec, and its defaults."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from eyecatch.media.modalities import AUDIO, IMAGE, MODALITIES, TEXT, Modality
from eyecatch.settings import Settings

# The defaults for convolutional networks. Both are in the cache's key, so they are safe to change.
CONVOLUTIONAL_LAYERS = (-2, -1)
CONVOLUTIONAL_SIZE = 160

VGG = "vgg16-fc6"
BUILT_IN = (VGG, *(modality.built_in for modality in MODALITIES.values()))
VECTOR_SUFFIXES = (".npz", ".parquet")


def holds_vectors(path: Path | str) -> bool:
    return str(path).lower().endswith(VECTOR_SUFFIXES)


class EncoderSettings(Settings):
    """How photos, text and audio become raw features."""

    image: str = Field(default=IMAGE.model, min_length=1)
    """A Hugging Face id, a model's folder, "vgg16-fc6", "pixels", or a file of ready vectors."""
    image_layer: int | tuple[int, ...] | None = None
    """The hidden states to average and join. An earlier one is more general; -1 is the last."""
    image_size: int | None = Field(default=None, ge=16, le=1024)
    """The side, in pixels, of the square that the model sees."""
    text: str = Field(default=TEXT.model, min_length=1)
    """A Hugging Face id, a model's folder, "ngrams", or a file of ready vectors."""
    audio: str = Field(default=AUDIO.built_in, min_length=1)
    """A Hugging Face id, a model's folder, "log-mel", or a file of ready vectors."""

    @field_validator("image_layer", mode="before")
    @classmethod
    def _check_layers(cls, value: Any) -> Any:
        layers = value if isinstance(value, list | tuple) else [value]
        if value is not None and {type(layer) for layer in layers} != {int}:
            raise ValueError(f"{value!r} names no layer.\nWrite a number or a list: -1, [-2, -1].")
        return value

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        if self.image in BUILT_IN or self.is_vectors(IMAGE):
            for key in ("image_layer", "image_size"):
                if getattr(self, key) is not None:
                    raise ValueError(f'{key} has no effect on "{self.image}".\nRemove it.')
        return self

    def of(self, modality: Modality) -> str:
        """Return what names a modality's encoder."""
        return str(getattr(self, modality.name))

    def is_vectors(self, modality: Modality) -> bool:
        """Tell whether that is a file of ready vectors, so that there is nothing to encode."""
        return holds_vectors(self.of(modality))

    def only(self, modality: Modality, encoder: str) -> dict[str, Any]:
        """Return the keys that bear on one modality, with `encoder` as its name."""
        tuned = modality == IMAGE and encoder not in BUILT_IN
        keys = {"image_layer", "image_size"} if tuned else set()
        return {modality.name: encoder} | self.model_dump(include=keys)

    @property
    def layers(self) -> tuple[int, ...] | None:
        """`image_layer`, with a single number as a tuple of one."""
        return (self.image_layer,) if isinstance(self.image_layer, int) else self.image_layer

    def resolved(self, base: Path) -> Self:
        """Make local encoders absolute, taking relative ones from the folder `base`."""
        places = {name: resolve_encoder(self.of(each), base) for name, each in MODALITIES.items()}
        return self.model_copy(update=places)


def resolve_encoder(encoder: str, base: Path) -> str:
    path = base / os.path.expanduser(encoder)  # noqa: PTH111 - Path's raises on "~nobody"
    local = holds_vectors(encoder) or encoder.startswith((".", "~")) or path.exists()
    return str(path.resolve()) if local and encoder not in BUILT_IN else encoder
