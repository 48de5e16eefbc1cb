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
INITIALISED_AT_ONCE = 1 << 10


@dataclass(frozen=True)
class TableLayout:
    """The tables that a model declares, laid end to end, and one rank's share of that matrix.

    Each table starts at a multiple of `ranks`, so a rank owns the rows `rank::ranks` of each.
    """

    sizes: Mapping[str, int]
    """The rows of each table, by name."""
    width: int
    rank: int = 0
    ranks: int = 1

    @cached_property
    def starts(self) -> dict[str, int]:
        """Where each table's row 0 lies in the whole matrix."""
        return dict(zip(self.sizes, self._bounds, strict=False))

    @property
    def rows(self) -> int:
        """Of the whole matrix."""
        return self._bounds[-1]

    def split(self, share: Tensor, prefix: str) -> dict[str, Tensor]:
        """Name each table's part of `share`, so that stored rows don't move when another grows."""
        return {
            prefix + name: share[self.starts[name] // self.ranks :][: len(self._owned(name))]
            for name in self.sizes
        }

    def join(self, named: Mapping[str, Tensor], prefix: str) -> Tensor:
        """Undo `split`."""
        share = torch.zeros(self.rows // self.ranks, self.width)
        for name, table in self.split(share, prefix).items():
            table.copy_(named[name])
        return share

    def initial_vectors(self, seed: int) -> Tensor:
        """Return small random values that depend only on the seed, the table and the row."""
        share = torch.zeros(self.rows // self.ranks, self.width)
        for name, table in self.split(share, "").items():
            for first in range(0, len(table), INITIALISED_AT_ONCE):
                rows = self._owned(name)[first : first + INITIALISED_AT_ONCE]
                firsts = np.arange(rows.start, rows.stop, rows.step) * self.width
                cells = firsts[:, None] + np.arange(self.width)
                values = (
                    2 * random_uniform(key_of(seed, "table", name), cells) - 1
                ) * INITIAL_RANGE
                table[first : first + len(rows)] = torch.from_numpy(values)
        return share

    @cached_property
    def _bounds(self) -> list[int]:
        padded = (size + -size % self.ranks for size in self.sizes.values())
        return list(accumulate(padded, initial=0))

    def _owned(self, name: str) -> range:
        return range(self.rank, self.sizes[name], self.ranks)
