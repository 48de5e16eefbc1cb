"""Users at some moment, for whom the whole catalogue is to be ranked."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from eyecatch.data import Dataset, Split
from eyecatch.data.histories import entries_of
from eyecatch.data.interactions import EARLIEST, Interactions
from eyecatch.data.split import LATEST
from eyecatch.data.storage import Rows

Ids = NDArray[np.int64]


@dataclass(frozen=True)
class Queries:
    """Rows whose own items play no part, each with a stretch of all that its user has met."""

    split: Split
    past: Interactions
    starts: Ids
    seen: Ids
    """The length of each stretch."""
    usable: Ids
    """How much of it a model may learn from. Held-out events of given splits aren't."""

    @classmethod
    def of(cls, dataset: Dataset, past: Interactions, split: Split, rows: Rows) -> "Queries":
        """Cut `past` where the histories of `rows`, which are of `split`, were cut."""
        users, events, histories = rows["user"], dataset.spec.events, split.histories
        before = rows["time"] - events.delay
        if events.request and len(histories.times):
            # A request's start isn't stored, but the first click that it couldn't see is.
            hidden = rows["history_start"] + rows["history_length"]
            exists = hidden < histories.offsets.take(users + 1, mode="clip")
            np.minimum(before, histories.times.take(hidden, mode="clip"), out=before, where=exists)
        everything = len(past.values)
        starts, seen = usable = past.events.cut(users, before, everything)
        if not events.split_by_time and not dataset.first_row:
            usable = past.events.cut(users, np.full(len(users), EARLIEST + 1), everything)
        return cls(replace(split, rows=rows), past, starts, seen, usable[1])

    @classmethod
    def now(cls, dataset: Dataset, past: Interactions, context: Split, users: Ids) -> "Queries":
        """Ask for some users after all their events, each with the one row `context`."""
        rows = context.rows.repeat(len(users))
        rows["user"], rows["time"] = users, LATEST
        rows["history_start"], rows["history_length"] = context.histories.cut(
            rows["user"], rows["time"], context.featurizer.history_length
        )
        return cls.of(dataset, past, context, rows)

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, chosen: slice | NDArray[np.integer]) -> "Queries":
        split = replace(self.split, rows=self.split.rows[chosen])
        return Queries(
            split, self.past, self.starts[chosen], self.seen[chosen], self.usable[chosen]
        )

    def seen_pairs(self) -> tuple[Ids, Ids]:
        """Return a query's number and an item, for all that their users have met."""
        entries, _ = entries_of(self.starts, self.seen)
        return np.arange(len(self)).repeat(self.seen), self.past.events.items[entries].astype(int)
