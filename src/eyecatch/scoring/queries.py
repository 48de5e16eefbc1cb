"""Users at some moment, for whom the whole catalogue is to be ranked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyecatch.data import Dataset, Split
from eyecatch.data.histories import NO_HISTORIES, entries_of
from eyecatch.data.interactions import EARLIEST, Interactions
from eyecatch.data.split import LATEST, cutoffs
from eyecatch.data.storage import Rows
from eyecatch.data.vocabulary import UNKNOWN

CHECKED_AT_ONCE = 2048

Ids = NDArray[np.int64]


class Past(NamedTuple):
    """What one user has done, by catalogue index."""

    history: NDArray[np.int32]
    """Their clicks, oldest first."""
    met: NDArray[np.int32]
    values: NDArray[np.float32]
    """The rating or the label of each that they met."""
    usable: int
    """How many of those, the first ones, a model may learn from."""

    def then(self, clicks: Ids, met: Ids, values: Sequence[float]) -> "Past":
        """Add later events."""
        return Past(
            np.append(self.history, clicks).astype(np.int32),
            np.insert(self.met, self.usable, met),
            np.insert(self.values, self.usable, values),
            self.usable + len(met),
        )

    def without(self, item: int) -> "Past":
        kept = self.met != item
        usable = int(kept[: self.usable].sum())
        return Past(self.history[self.history != item], self.met[kept], self.values[kept], usable)


@dataclass(frozen=True)
class Queries:
    """Rows whose own items play no part, each with a stretch of all that its user has met."""

    split: Split
    past: Interactions
    starts: Ids
    seen: Ids
    """The length of each stretch."""
    usable: Ids
    """How much of it a model may learn from."""

    @classmethod
    def of(cls, dataset: Dataset, split: Split, rows: Rows) -> "Queries":
        """Cut users' pasts where the histories of `rows`, which are of `split`, were cut."""
        users, events, past = rows["user"], dataset.spec.events, dataset.interactions
        before = cutoffs(rows, events)
        starts, seen = past.events.cut(users, before, len(past.values))
        queries = cls(replace(split, rows=rows), past, starts, seen, seen)
        if events.split_by_time or dataset.is_refit:
            return queries
        # Given splits may overlap in time, so a held-out row learns from training events alone.
        _, trained = past.events.cut(users, np.full(len(rows), EARLIEST + 1), len(past.values))
        held_out = rows["time"] <= dataset.end
        untimed = np.flatnonzero((rows["time"] == LATEST) & (rows["item"] != UNKNOWN))
        since = replace(queries, starts=starts + trained, seen=seen - trained)
        held_out[untimed] = since[untimed].have_met_their_items()
        return replace(queries, usable=np.where(held_out, trained, seen))

    @classmethod
    def now(cls, dataset: Dataset, context: Split, users: Ids) -> "Queries":
        """Ask for some users after all their events, each with the one row `context`."""
        rows = context.rows.repeat(len(users))
        rows["user"], rows["time"] = users, LATEST
        if dataset.spec.events.request:
            rows["cutoff"] = LATEST
        rows["history_start"], rows["history_length"] = context.histories.cut(
            rows["user"], rows["time"], context.featurizer.history_length
        )
        return cls.of(dataset, context, rows)

    @classmethod
    def given(cls, context: Split, user: int, pasts: Sequence[Past]) -> "Queries":
        """Ask for one user, once with each of `pasts`."""
        rows, longest = context.rows.repeat(len(pasts)), context.featurizer.history_length
        clicks = [past.history[max(len(past.history) - longest, 0) :] for past in pasts]
        lengths, seen = (np.array([len(x) for x in xs]) for xs in (clicks, [p.met for p in pasts]))
        rows["user"], rows["time"] = user, LATEST
        rows["history_start"], rows["history_length"] = lengths.cumsum() - lengths, lengths
        histories = replace(NO_HISTORIES, items=np.concatenate(clicks))
        events = replace(NO_HISTORIES, items=np.concatenate([past.met for past in pasts]))
        past = Interactions(events, np.concatenate([past.values for past in pasts]))
        usable = np.array([each.usable for each in pasts])
        split = replace(context, rows=rows, histories=histories)
        return cls(split, past, seen.cumsum() - seen, seen, usable)

    def past_of(self, query: int) -> Past:
        """Return all that one query knows of its user."""
        row, start = self.split.rows[query], self.starts[query]
        history = self.split.histories.items[row["history_start"] :][: row["history_length"]]
        met = slice(start, start + self.seen[query])
        return Past(history, self.past.events.items[met], self.past.values[met], self.usable[query])

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, chosen: slice | NDArray[np.integer]) -> "Queries":
        split = replace(self.split, rows=self.split.rows[chosen])
        return Queries(
            split, self.past, self.starts[chosen], self.seen[chosen], self.usable[chosen]
        )

    def have_met_their_items(self) -> NDArray[np.bool_]:
        """Tell for each row whether its own item is among those that its user has met."""
        met, items = np.zeros(len(self), np.bool_), self.split.rows["item"]
        for start in range(0, len(self), CHECKED_AT_ONCE):
            whose, seen = self[start : start + CHECKED_AT_ONCE].seen_pairs()
            met[start + whose[seen == items[start + whose]]] = True
        return met

    def seen_pairs(self) -> tuple[Ids, Ids]:
        """Return a query's number and an item, for all that their users have met."""
        entries, _ = entries_of(self.starts, self.seen)
        return np.arange(len(self)).repeat(self.seen), self.past.events.items[entries].astype(int)
