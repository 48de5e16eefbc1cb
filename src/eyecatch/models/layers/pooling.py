"""Ways to turn a history into one vector."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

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
        self.relevance = mlp([3 * dim, *widths, 1])
        # Starting as a plain sum lets the keys learn before the attention has.
        nn.init.constant_(self.relevance[-1].get_parameter("bias"), 0.5)

    def forward(self, queries: Tensor, keys: Tensor, history: Ragged) -> Tensor:
        """Map queries `[rows, dim]` and the distinct items' keys `[items, dim]` to `[rows, dim]`.

        An empty history pools to zeros.
        """
        device = keys.device.type
        # Rounding before the vectors are repeated for each entry halves the memory traffic.
        dtype = (
            torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else keys.dtype
        )
        query, key = history.spread(queries.to(dtype)), history.items.take(keys.to(dtype))
        weights = self.relevance(torch.cat([query, key, query * key], dim=1))
        return sum_pooling(keys, history, weights.view(-1).to(keys.dtype))
