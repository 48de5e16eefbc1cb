"""What a model says of one user, in the user's own ids."""

from pydantic import BaseModel, ConfigDict

from eyecatch.data.values import Value


class _Answer(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Unknown(_Answer):
    """The ids of a question that the model had nothing on. They were scored all the same."""

    user: bool = False
    items: list[str] = []
    history: list[str] = []
    context: list[str] = []
    """The columns whose values training never saw."""


class Scored(_Answer):
    id: str
    score: float


class Scores(_Answer):
    """One user's candidates."""

    scores: list[float]
    """In the order given."""
    unknown: Unknown


class Recommendations(_Answer):
    """One user's list, or the items most like one."""

    items: list[Scored]
    """Best first."""
    unknown: Unknown = Unknown()
    assumed: dict[str, Value] = {}
    """The context columns that weren't given, and the typical values that stood in."""


class Reason(_Answer):
    """One item of a user's past, and its part in a score."""

    id: str
    attention: float | None
    """Its share of the attention's weight, averaged over the layers. `None` if there are none."""
    layers: dict[str, float]
    """Its weight in each of those, which may be negative."""
    effect: float
    """The score less what it would be without this item."""


class Explanation(_Answer):
    """Why a user's candidate got its score."""

    item: str
    score: float
    reasons: list[Reason]
    """The weightiest first: by attention where the model has it, and else by effect."""
    unknown: Unknown
    assumed: dict[str, Value]
