"""What a ranking model declares, and what it is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from eyecatch.ams import Selection
from eyecatch.models.layers import Ragged, Shared
from eyecatch.models.settings import TrainingSettings


@dataclass(frozen=True)
class Schema:
    """The sizes of a dataset's features: all that a model is built from, beside its settings."""

    fields: int
    """Ids that each row has one of, other than the candidate: its user, and its categories."""
    numeric: int
    raw_widths: Mapping[str, int]
    """By modality."""
    items: bool = True
    """Whether rows have a candidate. In a plain table, all have the same, unknown one."""
    histories: bool = True
    item_fields: tuple[int, ...] = ()
    """Which of the fields describe the candidate."""
    item_numeric: int = 0
    """How many of the numeric columns do. They are the last."""


class Inputs(NamedTuple):
    """One batch, with its ids already turned into vectors. Each distinct item is in it once."""

    fields: Tensor
    """`[rows, fields, dim]`."""
    numeric: Tensor
    """`[rows, 2 * numeric]`: the values, then 1 for each that is missing."""
    items: Tensor
    """`[items, dim]`: the sum of an item's id and categories. Rows that none picks are padding."""
    outputs: Mapping[str, Tensor]
    """By modality, the tower's `[items, tower dim]`."""
    candidates: Selection
    """Picks each row's item."""
    history: Ragged
    """One history a row, or a single one that all rows share."""
    rivals: Selection
    """Picks the items that training sets against the clicked ones. `forward` ignores them."""
    item_numeric: Tensor
    """`[items, 2 * item numeric]`, as `numeric` is."""
    new: Tensor
    """`[items]`: true for those that training never saw."""

    def own_histories(self) -> Ragged:
        """Return a history for each row, also where they share one."""
        history = self.history
        return history.copied(self.fields.shape[0]) if isinstance(history, Shared) else history


class Ranker(nn.Module):
    """Gives each row a logit. `forward` never deduplicates, communicates or reads a value."""

    Settings: ClassVar[type[TrainingSettings]] = TrainingSettings
    """For a user's own model: what `--set` may change, and `__init__` is given."""
    dim: int
    """The width that it wants of every id table."""
    towers: nn.ModuleDict
    """By modality. The server runs them, where the raw features are."""
    taste_weight: float = 0.0
    """The weight of the taste loss on those towers."""

    def __init__(self, settings: Any, schema: Schema) -> None:
        super().__init__()
        self.towers = nn.ModuleDict()

    def forward(self, inputs: Inputs) -> Tensor:
        """Return `[rows]`."""
        raise NotImplementedError
