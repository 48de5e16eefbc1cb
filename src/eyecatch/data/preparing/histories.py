"""Writes the histories: each user's positives, after those that an earlier version had."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.dataset import Dataset
from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.histories import NO_HISTORIES, Histories
from eyecatch.data.preparing.given_histories import LATEST_ENTRIES, given_items
from eyecatch.data.preparing.queries import Database, spill
from eyecatch.data.storage import CHUNK_ROWS, padded, writing_array
from eyecatch.data.vocabulary import UNKNOWN


def write_histories(
    db: Database,
    events: EventsSpec,
    featurizer: Featurizer,
    folder: Path,
    scratch: Path,
    earlier: Dataset | None,
) -> Histories:
    """Store the positives of `encoded`, by user and time. Anonymous rows are nobody's history."""
    users = featurizer.users.size if featurizer.users else 1
    if events.history:
        return _write_given(
            db, users, folder, scratch, earlier.train.histories if earlier else NO_HISTORIES
        )
    wanted = f"e.label = 1 AND e.user != {UNKNOWN}" if events.has_histories else "false"
    if not events.split_by_time:
        # Where splits overlap, a held-out click in a training history would teach its own label.
        last = "SELECT max(t.time) FROM encoded t WHERE t.split = 0 AND t.user = e.user"
        wanted += f" AND (e.split = 0 OR e.time >= coalesce(({last}), e.time))"
    positives = f"SELECT e.user, e.time, e.item FROM encoded e WHERE {wanted}"
    if not earlier or not events.has_histories or not featurizer.items:
        return write_by_user(db, f"({positives}) p", "p.item", users, folder, scratch)

    # Entries of the last time are in no row's history yet, and new ones may belong among them.
    old = earlier.train.histories
    kept = _register_latest(db, old, earlier.end)
    # Ties go by the item's id, which its index no longer follows once the catalogue has grown.
    db.register("ids", featurizer.items.ids.table())
    entries = f"({positives} UNION ALL FROM latest) p JOIN ids ON ids.index = p.item"
    added = write_by_user(db, entries, "ids.text", users, scratch / "added", scratch)
    return _merge(old, padded(kept, users), added, folder)


def write_by_user(
    db: Database, entries: str, ties: str, users: int, folder: Path, scratch: Path, more: str = ""
) -> Histories:
    """Store the SQL table `entries`, called `p`. `more` selects further arrays."""
    order = f"ORDER BY p.user, p.time, {ties}"
    spill(db, f"SELECT p.item AS items, p.time AS times{more} FROM {entries} {order}", folder)
    counts = spill(db, f"SELECT p.user, count(*) AS entries FROM {entries} GROUP BY ALL", scratch)
    offsets = np.zeros(users + 1, np.int64)
    offsets[counts["user"] + 1] = counts["entries"]
    np.save(folder / "offsets.npy", offsets.cumsum())
    return Histories.open(folder)


def _write_given(
    db: Database, users: int, folder: Path, scratch: Path, old: Histories
) -> Histories:
    """A user's new rows replace their latest history. The stored rows' histories all stay."""
    added = write_by_user(db, f"{LATEST_ENTRIES} p", "p.place", users, scratch / "added", scratch)
    kept = padded(np.diff(old.offsets), users)
    kept[spill(db, "SELECT DISTINCT e.user FROM encoded e", scratch)["user"]] = 0
    return _merge(old, kept, added, folder, old.given, given_items(db, scratch))


def _register_latest(db: Database, old: Histories, time: int) -> NDArray[np.int64]:
    """Lend the entries of `time` as the table `latest`, and count each user's other ones."""
    counts = np.diff(old.offsets)
    users = np.arange(len(counts), dtype=np.int32)
    starts, kept = old.cut(users, np.full(len(users), time), len(old.items))
    items, _ = old.gather(starts + kept, counts - kept)
    latest = {
        "user": users.repeat(counts - kept),
        "time": np.full(len(items), time),
        "item": items.astype(np.int32),
    }
    db.register("latest", pa.table(latest))
    return kept


def _merge(
    old: Histories,
    kept: NDArray[np.int64],
    added: Histories,
    folder: Path,
    *given: NDArray[np.int32],
) -> Histories:
    """Follow each user's first `kept` entries of `old` with those of `added`."""
    folder.mkdir()
    offsets = np.r_[0, kept.cumsum()] + added.offsets
    np.save(folder / "offsets.npy", offsets)
    with (
        writing_array(folder / "items.npy", np.int32) as append_items,
        writing_array(folder / "times.npy", np.int64) as append_times,
    ):
        for start in range(0, offsets[-1], CHUNK_ROWS):
            entries = np.arange(start, min(start + CHUNK_ROWS, offsets[-1]))
            users = offsets.searchsorted(entries, "right") - 1
            places = entries - offsets[users]
            is_new = places >= kept[users]
            places -= kept[users] * is_new
            items, times = np.empty(len(entries), np.int32), np.empty(len(entries), np.int64)
            for source, chosen in ((old, ~is_new), (added, is_new)):
                at = source.offsets[users[chosen]] + places[chosen]
                items[chosen], times[chosen] = source.items[at], source.times[at]
            append_items(items)
            append_times(times)
        for part in given:
            append_items(part)
    return Histories.open(folder)
