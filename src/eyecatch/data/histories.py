"""Each user's positive events, stored once. A row's history is a stretch of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.storage import open_rows


@dataclass(frozen=True)
class Histories:
    """Positive events, ordered by user and then by time."""

    offsets: NDArray[np.int64]
    """`[users + 1]`: user `u` owns the entries from `offsets[u]` to `offsets[u + 1]`."""
    items: NDArray[np.int32]
    """`[entries]`, and after them those of any ready-made histories."""
    times: NDArray[np.int64]
    """`[entries]`."""

    @classmethod
    def open(cls, folder: Path) -> "Histories":
        names = ("offsets", "items", "times")
        return cls(*(np.asarray(open_rows(folder / f"{name}.npy")) for name in names))

    @property
    def given(self) -> NDArray[np.int32]:
        return self.items[len(self.times) :]

    def cut(
        self, users: NDArray[np.int32], before: NDArray[np.int64], longest: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the start and length of each user's newest entries strictly before a time."""
        # Clipping gives a user beyond the catalogue an empty stretch.
        first = self.offsets.take(users, mode="clip")
        ends = first.copy()
        # A binary search in every user's stretch at once, which drops rows as they finish.
        spans = self.offsets.take(users + 1, mode="clip") - first
        active = np.flatnonzero(spans)
        spans = spans[active]
        while len(active):
            halves = spans >> 1
            earlier = self.times.take(ends[active] + halves) < before[active]
            ends[active] += earlier * (halves + 1)
            spans = (spans - earlier) >> 1
            going = spans > 0
            active, spans = active[going], spans[going]
        lengths = np.minimum(ends - first, longest)
        return ends - lengths, lengths

    def latest_users(self, count: int) -> NDArray[np.int64]:
        """Return the users whose last entries are newest, the newest first."""
        users = np.flatnonzero(np.diff(self.offsets))
        return users[np.argsort(self.times[self.offsets[users + 1] - 1])[::-1][:count]]

    def find(self, user: int, item: int, after: int) -> NDArray[np.int64]:
        """Return the places of a user's entries of an item from later than `after`."""
        own = np.arange(self.offsets[user], self.offsets[user + 1])
        return np.asarray(own[(self.items[own] == item) & (self.times[own] > after)])

    def gather(
        self, starts: NDArray[np.int64], lengths: NDArray[np.integer]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the items of many stretches, end to end, and the offsets that part them."""
        if not len(self.items):
            return np.zeros(0, np.int64), np.zeros(len(lengths) + 1, np.int64)
        entries, offsets = entries_of(starts, lengths)
        entries[:] = self.items.take(entries)
        return entries, offsets


NO_HISTORIES = Histories(np.zeros(2, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int64))


def entries_of(
    starts: NDArray[np.int64], lengths: NDArray[np.integer]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return every place in many stretches, end to end, and the offsets that part them."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    entries = np.repeat(starts - offsets[:-1], lengths)
    entries += np.arange(len(entries))
    return entries, offsets
