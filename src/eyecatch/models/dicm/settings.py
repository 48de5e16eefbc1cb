"""DICM's settings."""

from typing import Self

from pydantic import Field, model_validator

from eyecatch.models.din.settings import DinSettings
from eyecatch.models.settings import Pooling, Widths


class DicmSettings(DinSettings):
    """A click model that also sees images."""

    tower: Widths = (256, 64, 32)
    """The layers that map raw features into the task's space."""
    candidate_image: bool = True
    """Whether the model sees the candidate's image."""
    history_images: bool = True
    """Whether it sees the images of the user's history."""
    pooling: Pooling = "multi-query"
    """How those are pooled: `sum`, `max`, `attentive` or `multi-query`."""
    taste_weight: float = Field(1.0, ge=0)
    """Of the loss that draws a click's image towards its history's. The paper has none."""

    @model_validator(mode="after")
    def _needs_an_image(self) -> Self:
        if not self.candidate_image and not self.history_images:
            raise ValueError("without either kind of image, dicm is din.\nTrain the model din.")
        return self
