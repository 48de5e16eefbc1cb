"""Stacks of linear layers."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import normalize, silu

TOWER_NORM = 2.0
SHARPNESS = 16


class Swish(nn.Module):
    """ReLU with a rounded corner: `x * sigmoid(SHARPNESS * x)` (Ramachandran et al. 2017).

    At a true kink, a rounding error switches a whole row's gradient, and runs on different numbers
    of ranks drift apart. SiLU is too round: it is all but linear for ids' small first vectors.
    """

    def forward(self, values: Tensor) -> Tensor:
        return silu(values * SHARPNESS).mul_(1 / SHARPNESS)


def mlp(widths: Sequence[int], activation: Callable[[], nn.Module] = Swish) -> nn.Sequential:
    """Map `widths[0]` to `widths[-1]`, with an activation after every layer but the last."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), activation()]
    return nn.Sequential(*layers[:-1])


class Tower(nn.Module):
    """Maps frozen raw features into the task's space, where only their direction counts."""

    def __init__(self, raw_width: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = mlp([raw_width, *widths], nn.SiLU)

    def forward(self, raw: Tensor) -> Tensor:
        """Map `[items, raw width]` to fp32 `[items, widths[-1]]`."""
        return normalize(self.layers(raw).float(), dim=1) * TOWER_NORM
