"""Stacks of linear layers."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import normalize

TOWER_NORM = 2.0


def mlp(widths: Sequence[int], activation: Callable[[], nn.Module] = nn.SiLU) -> nn.Sequential:
    """Map `widths[0]` to `widths[-1]`, with an activation after every layer but the last.

    The default is smooth. At ReLU's kink, a rounding error switches a whole row's gradient, and
    runs on different numbers of ranks drift apart many times faster.
    """
    layers: list[nn.Module] = []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), activation()]
    return nn.Sequential(*layers[:-1])


class Tower(nn.Module):
    """Maps frozen raw features into the task's space, where only their direction counts."""

    def __init__(self, raw_width: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = mlp([raw_width, *widths])

    def forward(self, raw: Tensor) -> Tensor:
        """Map `[items, raw width]` to fp32 `[items, widths[-1]]`."""
        return normalize(self.layers(raw).float(), dim=1) * TOWER_NORM
