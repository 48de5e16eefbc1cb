"""Item kNN's settings."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, model_validator

from eyecatch.models.settings import TrainingSettings
from eyecatch.settings import Settings


class ItemKnnSettings(Settings):
    """Scores an item by how its nearest neighbours went down with the user."""

    feedback: Literal["auto", "ratings", "clicks"] = "auto"
    """What it learns from. `auto` is `ratings` where the spec has `positive_from`."""
    neighbours: int = Field(100, ge=0)
    """How many of its most similar items each item keeps. 0 keeps them all."""
    shrinkage: float = Field(10, ge=0)
    """Is added to each item's squared norm, so that items with few events resemble little."""
    biases: bool = True
    """Ratings: whether the mean and each user's and item's bias are taken out first."""
    bias_shrinkage: float = Field(5, ge=0)
    """Ratings: how many average ratings each bias is estimated with, beside the real ones."""
    damping: float = Field(0.4, ge=0)
    """Ratings: is added to the neighbours' total weight, so that weak ones say little."""
    average_over: Literal["rated", "all"] = "rated"
    """Ratings: the neighbours whose weights are summed. With `all`, an unrated one counts as 0."""
    k: int = Field(10, ge=1, le=10_000)
    """Clicks: the length of the lists whose nDCG and recall are measured."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_training_settings(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key in TrainingSettings.model_fields:
                raise ValueError(
                    f'it is fitted in one go on the CPU, with no epochs, so "{key}" doesn\'t '
                    "apply.\nLeave it out."
                )
        return values
