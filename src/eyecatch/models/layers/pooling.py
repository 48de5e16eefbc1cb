"""Ways to turn a history into one vector."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from eyecatch.ams import bucket
from eyecatch.models.layers.ragged import Ragged, Shared
from eyecatch.models.layers.tall import PairLinear, TallLinear

ENTRIES_AT_ONCE = 25
FUSED_FROM = 4000

Layer = Callable[[Tensor, Tensor, Tensor], Tensor]


def sum_pooling(keys: Tensor, history: Ragged, weights: Tensor | None = None) -> Tensor:
    """Map keys `[items, dim]` to `[rows, dim]`.

    The sum is divided by the root of the history's length, which keeps its size level.
    """
    if weights is None:
        weights = torch.ones_like(history.items.picks, dtype=keys.dtype)
    return history.sum(keys, weights) * _level(history, keys)


def _level(history: Ragged, like: Tensor) -> Tensor:
    return history.lengths.clamp(min=1).to(like.dtype).rsqrt()[:, None]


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
        if isinstance(history, Shared):
            entries = history.items.take(keys)
            return self.weigh(queries, entries) @ (entries * _level(history, keys))
        hidden = self.first(queries, keys, history)
        for layer in self.rest:
            hidden = layer(hidden.relu_())
        return sum_pooling(keys, history, hidden.view(-1).to(keys.dtype))

    def weigh(self, queries: Tensor, entries: Tensor) -> Tensor:
        """Return the weights `[rows, entries]` of one history `[entries, dim]` for all rows."""
        weights, biases = self.first.for_each_key(entries)
        if not _worth_fusing(queries, entries):
            return self._weigh(queries, weights, biases, _linear_relu)
        # oneDNN compiles and keeps a kernel for every shape, so the work is cut to a few.
        rows, spare = len(queries), -len(entries) % ENTRIES_AT_ONCE
        queries = pad(queries, (0, 0, 0, bucket(rows, bits=4) - rows))
        weights, biases = pad(weights, (0, 0, 0, 0, 0, spare)), pad(biases, (0, 0, 0, spare))
        tiles = zip(weights.split(ENTRIES_AT_ONCE), biases.split(ENTRIES_AT_ONCE), strict=True)
        parts = [self._weigh(queries, *tile, _fused_linear_relu) for tile in tiles]
        return torch.cat(parts, dim=1)[:rows, : len(entries)]

    def _weigh(self, queries: Tensor, weights: Tensor, biases: Tensor, layer: Layer) -> Tensor:
        *middle, last = (list(each.parameters()) for each in self.rest)
        hidden = layer(queries, weights.flatten(0, 1), biases.flatten())
        hidden = hidden.view(queries.shape[0], *biases.shape)
        for weight, bias in middle:
            hidden = layer(hidden, weight, bias)
        return linear(hidden, *last).squeeze(2)


def _worth_fusing(queries: Tensor, entries: Tensor) -> bool:
    if torch.compiler.is_compiling() or torch.is_grad_enabled() or not queries.is_cpu:
        return False
    return bool(torch.backends.mkldnn.is_available()) and len(queries) * len(entries) >= FUSED_FROM


def _linear_relu(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return linear(inputs, weight, bias).relu_()


def _fused_linear_relu(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The operator that `torch.compile` uses. On AMD's CPUs it is twice as fast as `linear`."""
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "relu", [], "")
    return outputs
