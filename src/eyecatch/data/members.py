"""The values of a multi-valued column, whose rows each store the index of a whole set."""

from dataclasses import dataclass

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

    @classmethod
    def of(cls, sets: pa.ChunkedArray, separator: str, set_counts: NDArray[np.int64]) -> "Members":
        """Number values as they first occur, so that they keep their rows when sets are added."""
        from pyarrow.compute import split_pattern  # Slow to import, and seldom needed.

        lists = split_pattern(sets.combine_chunks(), separator)
        codes = np.asarray(lists.flatten().dictionary_encode().indices, np.int64)
        rows = np.r_[RESERVED, codes + len(RESERVED)]
        offsets = np.r_[RESERVED, np.asarray(lists.offsets, np.int64) + len(RESERVED)]
        trained = offsets[: len(set_counts) + 1]
        counts = np.bincount(rows[: trained[-1]], set_counts.repeat(np.diff(trained)))
        known = np.append(counts > 0, False).take(rows, mode="clip") | (rows == MISSING)
        return cls(rows * known, offsets, counts.astype(np.int64))

    def of_sets(self, sets: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return some sets' rows, end to end, and how many each has."""
        starts = self.offsets[sets]
        lengths = self.offsets[sets + 1] - starts
        return self.rows[entries_of(starts, lengths)[0]], lengths
