"""The `[encoders]` table of a spec, and its defaults."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from eyecatch.settings import Settings

# The defaults for convolutional networks. Both are in the cache's key, so they are safe to change.
CONVOLUTIONAL_LAYERS = (-2, -1)
CONVOLUTIONAL_SIZE = 160

PIXELS = "pixels"
VGG = "vgg16-fc6"
VECTOR_SUFFIXES = (".npz", ".parquet")


def holds_vectors(path: Path | str) -> bool:
    return str(path).lower().endswith(VECTOR_SUFFIXES)


class EncoderSettings(Settings):
    """How photos become raw features."""

    image: str = Field(default="microsoft/resnet-18", min_length=1)
    """A Hugging Face id, a model's folder, "vgg16-fc6", "pixels", or a file of ready vectors."""
    image_layer: int | tuple[int, ...] | None = None
    """The hidden states to average and join. An earlier one is more general; -1 is the last."""
    image_size: int | None = Field(default=None, ge=16, le=1024)
    """The side, in pixels, of the square that the model sees."""

    @field_validator("image_layer", mode="before")
    @classmethod
    def _check_layers(cls, value: Any) -> Any:
        layers = value if isinstance(value, list | tuple) else [value]
        if value is not None and {type(layer) for layer in layers} != {int}:
            raise ValueError(f"{value!r} names no layer.\nWrite a number or a list: -1, [-2, -1].")
        return value

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        if self.image in (PIXELS, VGG) or self.is_vectors:
            for key in ("image_layer", "image_size"):
                if getattr(self, key) is not None:
                    raise ValueError(f'{key} has no effect on "{self.image}".\nRemove it.')
        return self

    @property
    def is_vectors(self) -> bool:
        """Whether `image` is a file of ready vectors, so that there is nothing to encode."""
        return holds_vectors(self.image)

    @property
    def layers(self) -> tuple[int, ...] | None:
        """`image_layer`, with a single number as a tuple of one."""
        return (self.image_layer,) if isinstance(self.image_layer, int) else self.image_layer

    def resolved(self, base: Path) -> Self:
        """Make a local `image` absolute, taking a relative one from the folder `base`."""
        if self.image in (PIXELS, VGG):
            return self
        path = base / os.path.expanduser(self.image)  # noqa: PTH111 - Path's raises on "~nobody"
        if self.is_vectors or self.image.startswith((".", "~")) or path.exists():
            return self.model_copy(update={"image": str(path.resolve())})
        return self
