"""Ways to turn a history into one vector."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.functional import linear

from eyecatch.models.layers.mlp import mlp
from eyecatch.models.layers.ragged import Ragged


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
        self.first = nn.Linear(3 * dim, widths[0])
        self.rest = mlp([*widths, 1])
        # Starting as a plain sum lets the keys learn before the attention has.
        nn.init.constant_(self.rest[-1].get_parameter("bias"), 0.5)

    def forward(self, queries: Tensor, keys: Tensor, history: Ragged) -> Tensor:
        """Map queries `[rows, dim]` and the distinct items' keys `[items, dim]` to `[rows, dim]`.

        An empty history pools to zeros.
        """
        # The first layer sees the query, the key and their product. Only the product differs
        # from entry to entry, so the other two parts are projected once and then repeated.
        of_query, of_key, of_product = self.first.weight.chunk(3, dim=1)
        hidden = history.items.take(linear(keys, of_key))
        hidden += history.spread(linear(queries, of_query, self.first.bias))
        # Autocast leaves work in place alone, so its type is taken from what it did cast.
        dtype = hidden.dtype
        products = history.spread(queries.to(dtype)) * history.items.take(keys.to(dtype))
        weights = self.rest(hidden.addmm_(products, of_product.T.to(dtype)).relu_())
        return sum_pooling(keys, history, weights.view(-1).to(keys.dtype))
