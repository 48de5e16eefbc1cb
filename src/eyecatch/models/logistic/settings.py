"""Logistic regression's settings."""

from pydantic import Field

from eyecatch.models.settings import TrainingSettings


class LogisticSettings(TrainingSettings):
    """A weight for each id, category and number, and no interactions."""

    epochs: int = Field(300, ge=1)
    """The most passes over the training split. A small table has a single step in each."""
    lr: float = Field(0.05, gt=0)
    """Adam's learning rate, for the numbers' weights and the intercept."""
    rare_rows: float = Field(1, ge=0)
    """An id with this many training rows is hidden as unknown half the time; rarer ones more."""
