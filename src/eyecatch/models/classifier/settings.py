from typing import ClassVar, Self

from pydantic import Field, model_validator

from eyecatch.models.settings import EncodingSettings, Widths


class ClassifierSettings(EncodingSettings):
    """Classifies photos or clips: a head on a frozen encoder, or a small CNN."""

    CNN_DEFAULTS: ClassVar = {"epochs": 30}
    CNN_ONLY: ClassVar = ("size", "channels", "shift", "flip")

    epochs: int = Field(100, ge=1)
    """The most passes over the training split. With encoder=cnn, 30."""
    batch_size: int = Field(64, ge=1)
    """Files a step, over all ranks."""
    lr: float = Field(1e-3, gt=0)
    """Adam's learning rate."""
    patience: int = Field(5, ge=1)
    """Stop after this many validations in a row without a better accuracy."""
    dropout: float = Field(0.3, ge=0, lt=1)
    """The share of the head's inputs that a step hides."""
    top_k: int = Field(3, ge=1)
    """How many guesses top-k accuracy allows, and predict gives."""
    size: int = Field(32, ge=8, le=512)
    """The side of the square that the CNN sees: pixels, or bands and moments."""
    channels: Widths = (32, 64, 128)
    """The CNN's stages. Each has two convolutions, and halves the side."""
    shift: float = Field(0.125, ge=0, le=0.5)
    """The most that training moves a photo, or a clip in time, as a share of the side."""
    flip: bool = False
    """Whether training mirrors half of the photos. It suits objects, but not writing."""

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        if not self.size >> len(self.channels):
            raise ValueError(
                f"a size of {self.size} can't be halved {len(self.channels)} times.\n"
                "Raise size, or give fewer channels."
            )
        return self
