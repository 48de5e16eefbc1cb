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
        """`[entries]`: how many newer entries each one's history has."""
        ends = pad(self.rows.starts[1:], (0, 1), value=len(self.rows.picks))
        return ends[self.rows.picks] - 1 - self.rows.order

    def shared_by(self, rows: int) -> "Ragged":
        """Give one history, which has no spare entries, to each of `rows` rows."""
        index, order, starts = self.items
        entries, copies = len(index), torch.arange(rows + 1, device=index.device)
        order = (order[:, None] + copies[:-1] * entries).flatten()
        return Ragged.of(Selection(index.repeat(rows), order, starts * rows), copies * entries)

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
