"""A user's best items, in the user's own ids."""

from pydantic import BaseModel, ConfigDict


class Recommended(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    score: float


class Recommendations(BaseModel):
    """One user's list."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    user: str | None
    known: bool
    """Whether the dataset has the user. If not, the list is that for anyone new."""
    items: list[Recommended]
    """Best first."""
    assumed: dict[str, str | float | None]
    """The context columns that weren't given, and the typical values that stood in."""
