from typing import ClassVar

from pydantic import Field

from eyecatch.models.settings import EncodingSettings, Width


class SiameseSettings(EncodingSettings):
    """Text matching: both texts of a pair pass through one shared encoder."""

    CNN_DEFAULTS: ClassVar = {"epochs": 20, "lr": 1e-3}
    CNN_ONLY: ClassVar = ("dim",)

    epochs: int = Field(2, ge=1)
    """The most passes over the training split. With encoder=cnn, 20."""
    batch_size: int = Field(16, ge=1)
    """Questions a step, over all ranks, each with its candidates."""
    lr: float = Field(3e-5, gt=0)
    """Adam's learning rate for the encoder. With encoder=cnn, 0.001."""
    averaging: float = Field(0.95, ge=0, lt=1)
    """The decay of the weights' moving average, which is what gets validated and saved."""
    negatives: int = Field(12, ge=1)
    """The most wrong candidates that a step draws for a question."""
    match_tokens: bool = True
    """Whether the score also compares the texts token by token."""
    max_tokens: int = Field(128, ge=4, le=8192)
    """A longer text is cut."""
    dim: Width = 128
    """The width of the CNN's word vectors."""
