"""What the loader yields."""

from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor


@dataclass(frozen=True, slots=True)
class Batch:
    """Some rows of a split. Integers are int64, and numbers float32.

    Users and items are catalogue indices, where 0 stands for one that the dataset doesn't have.
    """

    position: Tensor
    """`[rows]`: each row's place in its split."""
    label: Tensor
    """`[rows]`: 0 or 1."""
    user: Tensor
    """`[rows]`."""
    item: Tensor
    """`[rows]`: the candidate."""
    categorical: Tensor
    """`[rows, columns]`: table rows of the event's columns, then the user's, then the item's."""
    numeric: Tensor
    """`[rows, columns]`, in the same order: scaled, and 0 where missing."""
    missing: Tensor
    """`[rows, columns]`: true where `numeric` is missing."""
    history: Tensor
    """`[entries]`: the items of all rows' histories, one after another, each oldest first."""
    offsets: Tensor
    """`[rows + 1]`: row `r` owns `history[offsets[r]:offsets[r + 1]]`."""
    members: Tensor
    """`[members]`: table rows of all that the multi-valued columns hold, column by column."""
    member_offsets: Tensor
    """`[columns * rows + 1]`: part those into cells, as `offsets` does."""
    shares_history: bool = False
    """Whether `offsets` mark one history for all rows, which are a user's candidates."""

    def __len__(self) -> int:
        return len(self.label)

    def to(self, device: torch.device | str) -> "Batch":
        tensors = (field.name for field in fields(self) if field.type is Tensor)
        return replace(self, **{name: getattr(self, name).to(device) for name in tensors})

    def padded_history(self) -> Tensor:
        """Return the histories as `[rows, longest]`, padded on the right with 0."""
        lengths = self.offsets.diff()
        filled = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        return self.history.new_zeros(filled.shape).masked_scatter_(filled, self.history)
