"""The id tables, kept as one matrix so that a step makes one look-up however many there are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from eyecatch.hashing import key_of, random_uniform

INITIAL_RANGE = 0.02
INITIALISED_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class TableLayout:
    """The tables that a model declares, laid end to end."""

    sizes: Mapping[str, int]
    """The rows of each table, by name."""
    width: int

    @cached_property
    def starts(self) -> dict[str, int]:
        """Where each table's row 0 lies in the matrix."""
        return dict(zip(self.sizes, accumulate(self.sizes.values(), initial=0), strict=False))

    def split(self, matrix: Tensor, prefix: str) -> dict[str, Tensor]:
        """Name each table's part of `matrix`, so that stored rows don't move when another grows."""
        parts = matrix.split(list(self.sizes.values()))
        return {prefix + name: part for name, part in zip(self.sizes, parts, strict=True)}

    def join(self, named: Mapping[str, Tensor], prefix: str) -> Tensor:
        """Undo `split`."""
        return torch.cat([named[prefix + name] for name in self.sizes] or [torch.empty(0)])

    def initial_vectors(self, seed: int) -> Tensor:
        """Return small random values that depend only on the seed, the table and the row."""
        matrix = torch.empty(sum(self.sizes.values()), self.width)
        for name, table in self.split(matrix, "").items():
            first = 0
            for part in table.view(-1).split(INITIALISED_AT_ONCE):
                uniform = random_uniform(key_of(seed, "table", name), first + np.arange(len(part)))
                part.copy_(torch.from_numpy((2 * uniform - 1) * INITIAL_RANGE))
                first += len(part)
        return matrix
