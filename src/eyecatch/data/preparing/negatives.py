"""Negatives for a log that holds only positives.

A negative is the item of another positive from just before the same time. That is a draw by
current popularity which looks at nothing later, and it makes a new item as common among negatives
as among positives, so that being new gives no label away.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.dataset import Dataset
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.preparing.queries import Database, spill, stream
from eyecatch.data.split import SPLITS
from eyecatch.data.storage import Rows, open_table, write_table
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.hashing import key_of, random_bits, random_uniform

POSITIVES = "positives.arrow"
WINDOW_SHARE = 0.01
SHORTEST_WINDOW = 16
NARROW_DRAWS = 8
DRAWS = 32
NONE = -1


def sampler_for_events(db: Database, count: int, folder: Path, scratch: Path) -> "NegativeSampler":
    """Draw from the table `encoded`, and store it in the dataset's `folder` for new rows."""
    db.execute("CREATE VIEW positives AS SELECT e.split, e.time, e.user, e.item FROM encoded e")
    query = "SELECT * EXCLUDE (split) FROM positives ORDER BY ALL"
    write_table(folder / POSITIVES, stream(db, query))
    return NegativeSampler.build(db, count, scratch)


def sampler_for_new_rows(db: Database, dataset: Dataset, scratch: Path) -> "NegativeSampler":
    """Draw from the stored events and from those of `encoded` that aren't among them.

    Ids that the dataset lacks all have index 0, and would count as one user or item. So they get
    indices beyond the catalogue, until `forget_strangers`.
    """
    for catalogue in dataset.featurizer.catalogues:
        role = catalogue.role
        db.execute(f"""
            UPDATE encoded SET "{role}" = {catalogue.size} + strangers.place FROM (
                SELECT e.row, dense_rank() OVER (ORDER BY e.{role}) - 1 AS place
                FROM events e JOIN encoded c ON c.row = e.row
                WHERE c.{role} = {UNKNOWN} AND e.{role} IS NOT NULL
            ) strangers WHERE strangers.row = encoded.row
        """)
    db.register("stored", open_table(dataset.folder / POSITIVES))
    db.execute("""
        CREATE TABLE positives AS SELECT 0 AS split, * FROM stored UNION ALL
        SELECT 0, e.time, e.user, e.item FROM encoded e
        ANTI JOIN stored s ON s.time = e.time AND s.user = e.user AND s.item = e.item
    """)
    return NegativeSampler.build(db, dataset.spec.events.negatives, scratch)


def forget_strangers(rows: Rows, featurizer: Featurizer) -> None:
    """Turn indices beyond the catalogues back into 0."""
    for catalogue in featurizer.catalogues:
        indices = rows[catalogue.role]
        indices[indices >= catalogue.size] = UNKNOWN


@dataclass(frozen=True)
class NegativeSampler:
    """Draws as a function of a positive's user, item and time, so a row always gets the same."""

    count: int
    """Negatives for each positive."""
    pool: dict[str, NDArray[Any]]
    """The `split`, `time` and `item` of every positive, in that order."""
    arrivals: dict[str, NDArray[Any]]
    """The same for each item's first positive, by time."""
    liked: NDArray[np.int64]
    """Every positive's `_pair`, sorted."""

    @classmethod
    def build(cls, db: Database, count: int, scratch: Path) -> "NegativeSampler":
        """Spill what is needed of the table `positives`."""
        columns = "p.split::TINYINT AS split, p.time, p.item"
        pool = f"SELECT {columns} FROM positives p ORDER BY p.split, p.time, p.user, p.item"
        firsts = "SELECT DISTINCT ON (p.item) * FROM positives p ORDER BY p.split, p.time"
        arrivals = f"SELECT {columns} FROM ({firsts}) p ORDER BY p.time, p.item"
        liked = "SELECT (p.user::BIGINT << 32) + p.item AS pair FROM positives p ORDER BY 1"
        return cls(
            count,
            spill(db, pool, scratch / "pool"),
            spill(db, arrivals, scratch / "arrivals"),
            spill(db, liked, scratch / "liked")["pair"],
        )

    def interleave(self, positives: Rows, split: int) -> Rows:
        """Follow each positive with its negatives, or with none if its user liked every item."""
        rows = positives.repeat(1 + self.count)
        places = np.flatnonzero(np.arange(len(rows)) % (1 + self.count))
        users, items, times = (rows[name][places] for name in ("user", "item", "time"))
        seeds = random_bits(key_of("negatives"), times) ^ _pair(users, items).view(np.uint64)
        seeds = random_bits(key_of("negatives"), seeds)
        seeds += (places % (1 + self.count)).astype(np.uint64)
        drawn = self._draw_popular(users, items, times, seeds, split)
        failed = np.flatnonzero(drawn == NONE)
        drawn[failed] = self._draw_any(
            users[failed], items[failed], times[failed], seeds[failed], split
        )
        rows["item"][places], rows["label"][places] = drawn, 0
        return rows.compress(rows["item"] != NONE)

    def _draw_popular(
        self,
        users: NDArray[np.int32],
        items: NDArray[np.int32],
        times: NDArray[np.int64],
        seeds: NDArray[np.uint64],
        split: int,
    ) -> NDArray[np.int32]:
        """Draw from a window of the pool, which doubles for those who like all that is in it."""
        bounds = self.pool["split"].searchsorted(np.arange(len(SPLITS) + 1, dtype=np.int8))
        split_times = self.pool["time"][bounds[split] : bounds[split + 1]]
        ends = split_times.searchsorted(times, "right")
        window = max(int(len(self.liked) * WINDOW_SHARE), SHORTEST_WINDOW)
        # Rows of one time have no order, so a window takes in all of them.
        widths = np.maximum(ends - split_times.searchsorted(times, "left"), window)
        ends += bounds[split]
        drawn = np.full(len(users), NONE, np.int32)
        pending = np.arange(len(users))
        for draw in range(DRAWS):
            reach = np.minimum(widths[pending] << max(draw - NARROW_DRAWS, 0), ends[pending])
            back = random_uniform(key_of("negatives", draw), seeds[pending]) * reach
            places = ends[pending] - 1 - back.astype(np.int64)
            candidates = self.pool["item"][places]
            # Given splits may overlap, and an earlier split then holds later times.
            fit = self.pool["time"][places] <= times[pending]
            fit &= (candidates != items[pending]) & ~self._likes(users[pending], candidates)
            drawn[pending[fit]] = candidates[fit]
            pending = pending[~fit]
        return drawn

    def _draw_any(
        self,
        users: NDArray[np.int32],
        items: NDArray[np.int32],
        times: NDArray[np.int64],
        seeds: NDArray[np.uint64],
        split: int,
    ) -> NDArray[np.int32]:
        """Search for the few whom chance failed, among enough of the oldest items to be sure."""
        drawn = np.full(len(users), NONE, np.int32)
        if not len(users):
            return drawn
        usable = self.arrivals["split"] <= split
        oldest, since = self.arrivals["item"][usable], self.arrivals["time"][usable]
        chances = random_uniform(key_of("negatives", "any"), seeds)
        # Whom a row must avoid depends on its user or, if it has none, on its own item.
        groups = _pair(users, np.where(users == UNKNOWN, items, 0))
        order = groups.argsort()
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            user = users[rows[:1]]
            first, last = self.liked.searchsorted(_pair(np.r_[user, user + 1], np.zeros(2, int)))
            candidates = oldest[: last - first + SHORTEST_WINDOW]
            free = np.flatnonzero((candidates != items[rows[0]]) & ~self._likes(user, candidates))
            choices = since[free].searchsorted(times[rows], "right")
            rows, choices = rows[choices > 0], choices[choices > 0]
            drawn[rows] = candidates[free[(chances[rows] * choices).astype(np.int64)]]
        return drawn

    def _likes(self, users: NDArray[np.int32], items: NDArray[np.int32]) -> NDArray[np.bool_]:
        pairs = _pair(users, items)
        # Searching in sorted order reads the mapped file front to back, several times faster.
        order = pairs.argsort()
        found = np.empty(len(pairs), np.bool_)
        sought = pairs[order]
        found[order] = self.liked.take(self.liked.searchsorted(sought), mode="clip") == sought
        likes: NDArray[np.bool_] = found & (users != UNKNOWN)
        return likes


def _pair(users: NDArray[np.integer], items: NDArray[np.integer]) -> NDArray[np.int64]:
    pairs: NDArray[np.int64] = users.astype(np.int64) << 32 | items
    return pairs
