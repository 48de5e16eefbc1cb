"""Histories of any length, laid end to end with no padding between them."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from eyecatch.ams import Selection


class Ragged(NamedTuple):
    """Which of a batch's distinct items each row has in its history.

    Entries after the last offset only round the size up. They form one spare row, which is dropped.
    """

    items: Selection
    """Picks each entry's item."""
    rows: Selection
    """Picks each entry's row, the spare one included."""

    @classmethod
    def of(cls, items: Selection, offsets: Tensor) -> "Ragged":
        """Give row `r` the entries from `offsets[r]` to `offsets[r + 1]`."""
        entries = len(items.picks)
        lengths = pad(offsets, (0, 1), value=entries).diff()
        index = torch.repeat_interleave(lengths, output_size=entries)
        return cls(items, Selection(index, torch.arange(entries, device=index.device), offsets))

    @property
    def lengths(self) -> Tensor:
        """`[rows]`."""
        return self.rows.starts.diff()

    @property
    def ages(self) -> Tensor:
        """`[entries]`: how many newer entries each one's history has. Spare ones have 0."""
        ends = pad(self.rows.starts[1:], (0, 1), value=0)
        return (ends[self.rows.picks] - 1 - self.rows.order).clamp(min=0)

    def spread(self, values: Tensor) -> Tensor:
        """Map `[rows, dim]` to `[entries, dim]`: each entry gets its row's value."""
        return self.rows.take(pad(values, (0, 0, 0, 1)))

    def sum(self, values: Tensor, weights: Tensor) -> Tensor:
        """Map `[items, dim]` and `[entries]` to `[rows, dim]`. An empty history gives zeros."""
        sums = embedding_bag(
            self.items.picks,
            values.detach(),
            self.rows.starts,
            mode="sum",
            per_sample_weights=weights,
        )
        linked: Tensor = _ValuesGradient.apply(sums, values, weights, self)
        return linked[:-1]

    def max(self, values: Tensor) -> Tensor:
        """Map `[items, dim]` to `[rows, dim]`. An empty history gives zeros."""
        return embedding_bag(self.items.picks, values, self.rows.starts, mode="max")[:-1]


class Shared(Ragged):
    """One history for any number of rows. Its sums are plain products, with one row."""

    __slots__ = ()

    @classmethod
    def one(cls, items: Selection) -> "Shared":
        picks = items.picks
        order = torch.arange(picks.shape[0], device=picks.device)
        ends = pad(torch.ones_like(picks).sum(0, keepdim=True), (1, 0))
        return cls(items, Selection(torch.zeros_like(picks), order, ends))

    def copied(self, rows: int) -> Ragged:
        """Give each of `rows` rows a copy."""
        index, order, starts = self.items
        entries, copies = index.shape[0], torch.arange(rows + 1, device=index.device)
        order = (order[:, None] + copies[:-1] * entries).flatten()
        return Ragged.of(Selection(index.repeat(rows), order, starts * rows), copies * entries)

    def sum(self, values: Tensor, weights: Tensor) -> Tensor:
        return (self.items.take(values) * weights[:, None]).sum(0, keepdim=True)

    def max(self, values: Tensor) -> Tensor:
        greatest = pad(self.items.take(values), (0, 0, 0, 1), value=-torch.inf).amax(0, True)
        return torch.where(self.lengths[:, None] > 0, greatest, 0)


class _ValuesGradient(torch.autograd.Function):
    """Gives weighted sums their values' gradient. `embedding_bag` would sort the entries again."""

    @staticmethod
    def forward(ctx: Any, sums: Tensor, values: Tensor, weights: Tensor, history: Ragged) -> Tensor:
        ctx.save_for_backward(weights)
        ctx.history = history
        return sums.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (weights,), (items, rows) = ctx.saved_tensors, ctx.history
        of_values = embedding_bag(
            rows.picks.index_select(0, items.order),
            gradient.contiguous(),
            items.starts,
            mode="sum",
            per_sample_weights=weights.index_select(0, items.order),
        )
        return gradient, of_values, None, None
