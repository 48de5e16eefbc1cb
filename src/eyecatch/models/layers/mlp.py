"""Stacks of linear layers."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import linear, normalize

TOWER_NORM = 2.0
SHARPNESS = 16


class ScaledLinear(nn.Linear):
    """A linear layer whose weights and bias count for a fixed multiple of their values."""

    def __init__(self, before: int, after: int, gains: tuple[float, float]) -> None:
        super().__init__(before, after)
        self.gains = gains

    def forward(self, input: Tensor) -> Tensor:
        weight, bias = (
            each if gain == 1 else each * gain
            for each, gain in zip((self.weight, self.bias), self.gains, strict=True)
        )
        return linear(input, weight, bias)


def mlp(widths: Sequence[int], sharpness: float = SHARPNESS) -> nn.Sequential:
    """Map `widths[0]` to `widths[-1]`, with `x * sigmoid(sharpness * x)` between the layers.

    That is ReLU with a rounded corner. At a true kink, a rounding error switches a whole row's
    gradient, and runs on different numbers of ranks drift apart. SiLU itself is too round: it is
    all but linear for ids' small first vectors.
    """
    # Hidden values are kept at `sharpness` times their size, which spares two passes over them.
    scales = [1, *[sharpness] * (len(widths) - 2), 1]
    layers: list[nn.Module] = []
    for (before, after), (given, wanted) in zip(pairwise(widths), pairwise(scales), strict=True):
        layers += [ScaledLinear(before, after, (wanted / given, wanted)), nn.SiLU()]
    return nn.Sequential(*layers[:-1])


class Tower(nn.Module):
    """Maps frozen raw features into the task's space, where only their direction counts."""

    def __init__(self, raw_width: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = mlp([raw_width, *widths], sharpness=1)

    def forward(self, raw: Tensor) -> Tensor:
        """Map `[items, raw width]` to fp32 `[items, widths[-1]]`."""
        return normalize(self.layers(raw).float(), dim=1) * TOWER_NORM
