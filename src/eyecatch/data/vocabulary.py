"""The mapping between the user's ids and our integers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from eyecatch.data.reading import padded_id
from eyecatch.data.storage import altered, open_table

UNKNOWN = 0
"""The index, and the table row, of whatever a vocabulary lacks."""
MISSING = 1
"""A categorical column's table row for an empty cell."""


@dataclass(frozen=True)
class Vocabulary:
    """Distinct texts, numbered from `first` on. Nothing is read until it is asked for."""

    path: Path
    first: int
    digits: int | None = None

    @cached_property
    def texts(self) -> pa.ChunkedArray:
        return open_table(self.path)["text"]

    def __len__(self) -> int:
        """The number of indices, with the reserved ones."""
        return self.first + len(self.texts)

    def spell(self, text: str) -> str:
        """Write a text as it would be stored."""
        return padded_id(text, self.digits)

    def indices(self, texts: Sequence[str]) -> NDArray[np.int64]:
        """Return each text's index, or `UNKNOWN`."""
        from pyarrow.compute import index_in  # Slow to import, and training never needs it.

        places = index_in(pa.array(texts, self.texts.type), self.texts)
        found = np.asarray(places.fill_null(-1), np.int64)
        return np.where(found < 0, UNKNOWN, found + self.first)

    def find(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """Do that for texts as users spell them. Only the first call reads all of ours."""
        hashes, indices = self._hashed
        texts = map(self.spell, texts) if self.digits else texts
        wanted = np.fromiter(map(hash, texts), np.int64)
        places = hashes.searchsorted(wanted).clip(max=len(hashes) - 1)
        return np.where(hashes[places] == wanted, indices[places], UNKNOWN).astype(np.int64)

    def extended(self, texts: Sequence[str]) -> "Vocabulary":
        """Return a vocabulary in memory that also has `texts`, which are distinct and new."""
        added = pa.array(texts, self.texts.type)
        grown = altered(self, texts=pa.chunked_array([*self.texts.chunks, added]))
        if known := vars(grown).pop("_hashed", None):
            return altered(grown, _hashed=_sort_hashes(known, [added], len(self)))
        return grown

    @cached_property
    def _hashed(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """Sorted hashes, which take a tenth of a dict's memory. Their 64 bits are never guessed."""
        reserved = np.zeros(1, np.int64), np.full(1, UNKNOWN, np.int32)
        return _sort_hashes(reserved, self.texts.chunks, self.first)

    def lookup(self, indices: ArrayLike) -> list[str | None]:
        """Return each index's text, or `None` for a reserved one."""
        places = np.asarray(indices, np.int64) - self.first
        texts: list[str | None] = self.texts.take(pa.array(places, mask=places < 0)).to_pylist()
        return texts

    def table(self) -> pa.Table:
        """Return the columns `index` and `text`, to join on."""
        indices = np.arange(self.first, len(self), dtype=np.int32)
        return pa.table({"index": indices, "text": self.texts})


def _sort_hashes(
    known: tuple[NDArray[np.int64], NDArray[np.int32]], chunks: Iterable[pa.Array], first: int
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    parts = [np.fromiter(map(hash, chunk.to_pylist()), np.int64) for chunk in chunks]
    hashes = np.concatenate([known[0], *parts])
    indices = np.append(known[1], first + np.arange(len(hashes) - len(known[0]), dtype=np.int32))
    order = np.argsort(hashes, kind="stable")
    return hashes[order], indices[order]
