"""Ways to turn a history into one vector."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import linear

from eyecatch.models.layers.ragged import Ragged
from eyecatch.models.layers.tall import PairLinear, TallLinear


def sum_pooling(keys: Tensor, history: Ragged, weights: Tensor | None = None) -> Tensor:
    """Map keys `[items, dim]` to `[rows, dim]`.

    The sum is divided by the root of the history's length, which keeps its size level.
    """
    if weights is None:
        weights = keys.new_ones(len(history.items.picks))
    return history.sum(keys, weights) * history.lengths.clamp(min=1).to(keys.dtype).rsqrt()[:, None]


class AttentivePooling(nn.Module):
    """Sums each row's history, weighted by relevance to its query (Zhou et al. 2018)."""

    def __init__(self, dim: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.first = PairLinear(3 * dim, widths[0])
        self.rest = nn.ModuleList(TallLinear(*pair) for pair in pairwise([*widths, 1]))
        # Starting as a plain sum lets the keys learn before the attention has.
        nn.init.constant_(self.rest[-1].get_parameter("bias"), 0.5)

    def forward(self, queries: Tensor, keys: Tensor, history: Ragged) -> Tensor:
        """Map queries `[rows, dim]` and the distinct items' keys `[items, dim]` to `[rows, dim]`.

        An empty history pools to zeros.
        """
        if len(history.lengths) != len(queries):
            return self._pool_shared(queries, history.items.take(keys))
        hidden = self.first(queries, keys, history)
        for layer in self.rest:
            hidden = layer(hidden.relu_())
        return sum_pooling(keys, history, hidden.view(-1).to(keys.dtype))

    def _pool_shared(self, queries: Tensor, entries: Tensor) -> Tensor:
        """With one history `[entries, dim]` for all rows, nothing needs gathering."""
        hidden = self.first.of_all_pairs(queries, entries)
        for layer in self.rest:
            hidden = linear(hidden.relu_(), *layer.parameters())
        length = entries.new_ones(entries.shape[0]).sum().clamp(min=1)
        return hidden.squeeze(2) @ (entries * length.rsqrt())
