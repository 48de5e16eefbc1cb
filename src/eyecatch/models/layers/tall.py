"""Linear layers over a matrix that has a row for each history entry, and few columns."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear, pad

from eyecatch.models.layers.ragged import Ragged

PARTS = 8


class TallLinear(nn.Linear):
    """`nn.Linear`, with a quicker gradient for `[entries, dim]`. It keeps the input's type."""

    def forward(self, input: Tensor) -> Tensor:
        weight, bias = self.weight.to(input.dtype), self.bias.to(input.dtype)
        output: Tensor = _Linear.apply(input, weight, bias)
        return output


class PairLinear(nn.Linear):
    """A linear layer over each entry's query, its key, and their product."""

    def forward(self, queries: Tensor, keys: Tensor, history: Ragged) -> Tensor:  # type: ignore[override]
        """Map queries `[rows, dim]` and keys `[items, dim]` to `[entries, outputs]`."""
        # Only the product differs from entry to entry, so the other two are projected just once.
        for_query, for_key, for_product = self.weight.chunk(3, dim=1)
        of_items = linear(keys, for_key)
        of_rows = pad(linear(queries, for_query, self.bias), (0, 0, 0, 1))
        # Under autocast, rounding before the vectors are repeated halves the memory traffic.
        dtype = of_items.dtype
        products = history.spread(queries.to(dtype)) * history.items.take(keys.to(dtype))
        output: Tensor = _Pairs.apply(products, for_product.to(dtype), of_items, of_rows, history)
        return output

    def for_each_key(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Return the weights `[keys, outputs, dim]` and biases of this layer, given each key.

        It is then linear in the query, so all pairs of queries and keys are one matrix product.
        """
        for_query, for_key, for_product = self.weight.chunk(3, dim=1)
        return torch.addcmul(for_query, for_product, keys[:, None]), linear(
            keys, for_key, self.bias
        )


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return torch.addmm(bias, inputs, weight.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        return *_product_gradients(gradient, *ctx.saved_tensors), gradient.sum(0)


class _Pairs(torch.autograd.Function):
    """Gathers each entry's two projections in one pass, and adds its product onto them."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, of_items: Tensor, of_rows: Tensor, history: Ragged
    ) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.history = items, rows = history
        pairs = torch.stack([items.picks, rows.picks + len(of_items)], dim=1)
        sums = embedding_bag(pairs, torch.cat([of_items, of_rows]), mode="sum")
        return sums.addmm_(inputs, weight.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        collected = [selection.collect(gradient) for selection in ctx.history]
        return *_product_gradients(gradient, *ctx.saved_tensors), *collected, None


def _product_gradients(gradient: Tensor, inputs: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    # The weight's gradient is too small to share among threads, so the entries are shared instead.
    parts = 1 if len(inputs) % PARTS else PARTS
    shape = (parts, len(inputs) // parts)
    partial = torch.bmm(gradient.unflatten(0, shape).mT, inputs.unflatten(0, shape))
    return gradient @ weight, partial.sum(0)
