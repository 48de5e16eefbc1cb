"""The two-tower model's settings."""

from pydantic import Field

from eyecatch.models.settings import Modalities, TrainingSettings, Width, Widths


class TwoTowerSettings(TrainingSettings):
    """A recall model, which finds a user's best items in the whole catalogue at once."""

    dim: Width = 64
    """The width of every id's vector."""
    hidden: Widths = (128,)
    """The hidden layers of the user's tower."""
    preferences: bool = True
    """Whether it sees the images, text and audio that the dataset has."""
    modalities: Modalities | None = None
    """Which of `image`, `text` and `audio` it sees. By default, all that the dataset has."""
    tower: Widths = (256, 64)
    """The layers that map raw features into the task's space."""
    random_negatives: int = Field(256, ge=0, le=100_000)
    """Items drawn evenly, which join the batch's own as negatives."""
    new_boost: float = Field(0.7, ge=0)
    """Is added to the score of an item that training never saw, if it has content."""
    hidden_items: float = Field(0.3, ge=0, lt=1)
    """The share of items, however common, that a step hides as unknown. Their content stays."""
    k: int = Field(10, ge=1, le=10_000)
    """The length of the lists whose nDCG and recall are measured."""
