"""The values of a multi-valued column, whose rows each store the index of a whole set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.histories import entries_of
from eyecatch.data.vocabulary import MISSING, UNKNOWN

RESERVED = np.array([UNKNOWN, MISSING])


@dataclass(frozen=True)
class Members:
    """The table rows of each set's values. An unknown or a blank cell has that one row."""

    rows: NDArray[np.int64]
    offsets: NDArray[np.int64]
    """`[sets + 1]`: set `s` owns `rows[offsets[s]:offsets[s + 1]]`."""
    counts: NDArray[np.int64]
    """`[table rows]`: the training rows that have each."""
    known: dict[str, int]
    """The row of each value that training saw."""

    @classmethod
    def of(cls, sets: pa.ChunkedArray, separator: str, set_counts: NDArray[np.int64]) -> "Members":
        """Number values as they first occur, so that they keep their rows when sets are added."""
        from pyarrow.compute import split_pattern  # Slow to import, and seldom needed.

        lists = split_pattern(sets.combine_chunks(), separator)
        encoded = lists.flatten().dictionary_encode()
        rows = np.r_[RESERVED, np.asarray(encoded.indices, np.int64) + len(RESERVED)]
        offsets = np.r_[RESERVED, np.asarray(lists.offsets, np.int64) + len(RESERVED)]
        trained = offsets[: len(set_counts) + 1]
        counts = np.bincount(rows[: trained[-1]], set_counts.repeat(np.diff(trained)))
        known = np.append(counts > 0, False).take(rows, mode="clip") | (rows == MISSING)
        names = enumerate(
            encoded.dictionary[: len(counts) - len(RESERVED)].to_pylist(), len(RESERVED)
        )
        by_name = {name: row for row, name in names if counts[row]}
        return cls(rows * known, offsets, counts.astype(np.int64), by_name)

    def extended(self, sets: Sequence[Sequence[str]]) -> "Members":
        """Add some sets after the last."""
        rows = np.array([self.known.get(value, UNKNOWN) for each in sets for value in each], int)
        ends = self.offsets[-1] + np.cumsum([len(each) for each in sets], dtype=int)
        return replace(self, rows=np.append(self.rows, rows), offsets=np.append(self.offsets, ends))

    def of_sets(self, sets: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return some sets' rows, end to end, and how many each has."""
        starts = self.offsets[sets]
        lengths = self.offsets[sets + 1] - starts
        return self.rows[entries_of(starts, lengths)[0]], lengths
