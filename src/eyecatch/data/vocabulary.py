"""The mapping between the user's ids and our integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from eyecatch.data.storage import open_table

UNKNOWN = 0
"""The index, and the table row, of whatever a vocabulary lacks."""
MISSING = 1
"""A categorical column's table row for an empty cell."""


@dataclass(frozen=True)
class Vocabulary:
    """Distinct texts, numbered from `first` on. Nothing is read until it is asked for."""

    path: Path
    first: int
    more: tuple[str, ...] = ()
    """Texts that follow the stored ones."""

    @cached_property
    def texts(self) -> pa.ChunkedArray:
        stored = open_table(self.path)["text"]
        return pa.chunked_array([*stored.chunks, self.more], stored.type) if self.more else stored

    def __len__(self) -> int:
        """The number of indices, with the reserved ones."""
        return self.first + len(self.texts)

    def indices(self, texts: Sequence[str]) -> NDArray[np.int64]:
        """Return each text's index, or `UNKNOWN`."""
        from pyarrow.compute import index_in  # Slow to import, and training never needs it.

        places = index_in(pa.array(texts, self.texts.type), self.texts)
        found = np.asarray(places.fill_null(-1), np.int64)
        return np.where(found < 0, UNKNOWN, found + self.first)

    def lookup(self, indices: ArrayLike) -> list[str | None]:
        """Return each index's text, or `None` for a reserved one."""
        places = np.asarray(indices, np.int64) - self.first
        texts: list[str | None] = self.texts.take(pa.array(places, mask=places < 0)).to_pylist()
        return texts

    def table(self) -> pa.Table:
        """Return the columns `index` and `text`, to join on."""
        indices = np.arange(self.first, len(self), dtype=np.int32)
        return pa.table({"index": indices, "text": self.texts})
