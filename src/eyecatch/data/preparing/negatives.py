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
from eyecatch.data.preparing.queries import Database, one_row, spill, stream
from eyecatch.data.split import SPLITS
from eyecatch.data.storage import Rows, chunks, open_table, write_table, writing_array
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.hashing import key_of, random_bits, random_uniform

POSITIVES = "positives.arrow"
WINDOW_SHARE = 0.01
SHORTEST_WINDOW = 16
NARROW_DRAWS = 8
DRAWS = 64
MOST_DOUBLINGS = 10
REPEATED_SHARE = 0.005
PAIR = "(p.user::BIGINT << 32) + p.item"
NONE = -1


def sampler_for_events(
    db: Database, count: int, folder: Path, scratch: Path, earlier: Path | None
) -> "NegativeSampler":
    """Draw from `encoded` and from the version in `earlier`, and store both for new rows."""
    positives = "SELECT e.split, e.time, e.user, e.item FROM encoded e"
    query = f"SELECT * EXCLUDE (split) FROM ({positives}) ORDER BY ALL"
    write_table(folder / POSITIVES, stream(db, query), earlier / POSITIVES if earlier else None)
    if earlier:
        # No stored row is in a later split than a new one, so any of them may be drawn.
        db.register("stored", open_table(earlier / POSITIVES))
        positives += " UNION ALL SELECT 0, * FROM stored"
    db.execute(f"CREATE VIEW positives AS {positives}")
    return NegativeSampler.build(db, count, scratch, "positives")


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
    return NegativeSampler.build(db, dataset.spec.events.negatives, scratch, "stored")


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
    """The `split`, `time`, `item` and `pair` of every positive, in that order."""
    moments: NDArray[np.uint64]
    """Every positive's `_moment`, sorted."""
    firsts: dict[str, NDArray[Any]] | None
    """If users don't come back to items: each liked `pair`, sorted, and its first `time`."""

    @classmethod
    def build(cls, db: Database, count: int, scratch: Path, log: str) -> "NegativeSampler":
        """Spill what is needed of the table `positives`. Whether users repeat is read off `log`."""
        columns = f"p.split::TINYINT AS split, p.time, p.item, {PAIR} AS pair"
        query = f"SELECT {columns} FROM positives p ORDER BY p.split, p.time, p.user, p.item"
        pool = spill(db, query, scratch / "pool")
        with writing_array(path := scratch / "moments.npy", np.uint64) as append:
            for pairs, times in zip(chunks(pool["pair"]), chunks(pool["time"]), strict=True):
                append(_moment(pairs, times))
        moments = np.load(path, mmap_mode="r+")
        moments.sort()
        liked = f"FROM {log} p WHERE p.user != {UNKNOWN} GROUP BY p.user, p.item"
        spans = f"SELECT (min(p.time) < max(p.time))::TINYINT AS again {liked}"
        (repeated,) = one_row(db, f"SELECT coalesce(avg(again), 0) FROM ({spans})")
        query = f"SELECT {PAIR} AS pair, min(p.time) AS time FROM positives p GROUP BY 1 ORDER BY 1"
        firsts = spill(db, query, scratch / "firsts") if repeated < REPEATED_SHARE else None
        return cls(count, pool, np.asarray(moments), firsts)

    def interleave(self, positives: Rows, split: int) -> Rows:
        """Follow each positive with its negatives, but for those whose every draw failed."""
        rows = positives.repeat(1 + self.count)
        places = np.flatnonzero(np.arange(len(rows)) % (1 + self.count))
        users, items, times = (rows[name][places] for name in ("user", "item", "time"))
        seeds = random_bits(key_of("negatives"), _moment(_pair(users, items), times))
        seeds += (places % (1 + self.count)).astype(np.uint64)
        rows["item"][places] = self._draw(users, items, times, seeds, split)
        rows["label"][places] = 0
        return rows.compress(rows["item"] != NONE)

    def _draw(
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
        window = max(int(len(self.moments) * WINDOW_SHARE), SHORTEST_WINDOW)
        # Rows of one time have no order, so a window takes in all of them.
        widths = np.maximum(ends - split_times.searchsorted(times, "left"), window)
        ends += bounds[split]
        drawn = np.full(len(users), NONE, np.int32)
        pending = np.arange(len(users))
        for draw in range(DRAWS):
            doublings = min(max(draw - NARROW_DRAWS, 0), MOST_DOUBLINGS)
            reach = np.minimum(widths[pending] << doublings, ends[pending])
            back = random_uniform(key_of("negatives", draw), seeds[pending]) * reach
            places = ends[pending] - 1 - back.astype(np.int64)
            candidates = self.pool["item"][places]
            # Given splits may overlap, and an earlier split then holds later times.
            fit = self.pool["time"][places] <= times[pending]
            fit &= candidates != items[pending]
            fit &= ~self._likes(users[pending], candidates, times[pending])
            drawn[pending[fit]] = candidates[fit]
            pending = pending[~fit]
        return drawn

    def _likes(
        self, users: NDArray[np.int32], items: NDArray[np.int32], times: NDArray[np.int64]
    ) -> NDArray[np.bool_]:
        """Rule out only what no positive could be. Any more would give the label away."""
        pairs = _pair(users, items)
        if self.firsts:
            places, found = _search(self.firsts["pair"], pairs)
            found &= self.firsts["time"][places] <= times
        else:
            _, found = _search(self.moments, _moment(pairs, times))
        likes: NDArray[np.bool_] = found & (users != UNKNOWN)
        return likes


def _search(
    ordered: NDArray[Any], sought: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return where each value would be, and whether it is there."""
    # Searching in sorted order reads the mapped file front to back, several times faster.
    order = sought.argsort()
    places = np.empty_like(order)
    places[order] = ordered.searchsorted(sought[order]).clip(max=len(ordered) - 1)
    return places, ordered[places] == sought


def _moment(pairs: NDArray[np.int64], times: NDArray[np.int64]) -> NDArray[np.uint64]:
    """Fingerprint a user's liking an item at a time."""
    return random_bits(key_of("negatives"), times) ^ pairs.view(np.uint64)


def _pair(users: NDArray[np.integer], items: NDArray[np.integer]) -> NDArray[np.int64]:
    pairs: NDArray[np.int64] = users.astype(np.int64) << 32 | items
    return pairs
