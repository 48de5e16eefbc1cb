"""Tells events that follow a dataset's from those that it has already.

Both are compared as they are stored, each row reduced to a 64-bit key.
"""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.dataset import Dataset
from eyecatch.data.preparing.events import LoadedEvents
from eyecatch.data.preparing.queries import Database, one_row
from eyecatch.data.preparing.rows import RowMaker, encode_events
from eyecatch.data.storage import Rows, chunks, open_rows, write_rows
from eyecatch.data.summary import as_datetime, moment
from eyecatch.errors import EyecatchError
from eyecatch.hashing import random_bits

KEY_BYTES = 8
UNCOMPARED = {"history_start", "history_length", "cutoff"}


def is_repeat(db: Database, dataset: Dataset, loaded: LoadedEvents, scratch: Path) -> bool:
    """Tell whether `dataset` has all the events of `unsplit`. Refuse them unless all or none."""
    events = dataset.spec.events
    first, last = one_row(db, "SELECT min(e.time), max(e.time) FROM unsplit e")
    if events.time and first > dataset.end:
        return False
    db.execute("CREATE VIEW events AS SELECT * REPLACE (0 AS split) FROM unsplit")
    encode_events(db, events, dataset.featurizer, dataset.folder, labelled=True)
    maker = RowMaker(db, events, dataset.featurizer, dataset.train.histories, sampler=None)
    keys = (_keys(rows, timed=bool(events.time)) for rows in maker.rows(0, "e.row"))
    write_rows(scratch / "new.npy", np.uint64, keys)
    db.execute("DROP TABLE encoded")
    new = np.asarray(open_rows(scratch / "new.npy"))
    if events.time:
        return _by_time(db, dataset, loaded, new, (first, last), scratch)
    return _by_order(dataset, loaded, new, scratch)


def _stored_events(dataset: Dataset) -> Iterator[Rows]:
    for split in dataset.splits:
        for rows in chunks(split.rows):
            yield rows if dataset.spec.events.label else rows[rows["label"] == 1]


def _keys(rows: Rows, *, timed: bool) -> NDArray[np.uint64]:
    keys = np.zeros(len(rows), np.uint64)
    for name in rows.dtype.names or ():
        if name in UNCOMPARED or (name == "time" and not timed):
            continue
        for values in np.atleast_2d(rows[name].T):
            keys = random_bits(0, keys ^ values.view(f"u{values.itemsize}"))
    return keys


def _by_time(
    db: Database,
    dataset: Dataset,
    loaded: LoadedEvents,
    new: NDArray[np.uint64],
    span: tuple[int, int],
    scratch: Path,
) -> bool:
    """Match events one to one, in any order: two equal ones need two that are stored."""
    within = (
        rows[(rows["time"] >= span[0]) & (rows["time"] <= span[1])]
        for rows in _stored_events(dataset)
    )
    write_rows(scratch / "stored.npy", np.uint64, (_keys(rows, timed=True) for rows in within))
    db.register("stored_keys", pa.table({"key": np.asarray(open_rows(scratch / "stored.npy"))}))
    db.register("new_keys", pa.table({"key": new, "row": np.arange(len(new))}))
    repeats, repeated, fresh, early = one_row(
        db,
        f"""
        SELECT count(*) FILTER (stored), min(row) FILTER (stored), min(row) FILTER (NOT stored),
            min(row) FILTER (time < {dataset.end})
        FROM (
            SELECT n.row, e.time,
                row_number() OVER (PARTITION BY n.key ORDER BY n.row) <= coalesce(copies, 0) stored
            FROM new_keys n JOIN unsplit e ON e.row = n.row
            LEFT JOIN (SELECT key, count(*) AS copies FROM stored_keys GROUP BY key) USING (key)
        )
        """,
    )
    if fresh is None:
        return True
    end = moment(as_datetime(dataset.end))
    fix = f"Append only the events after {end}, or add the dataset again from all its files."
    if repeats:
        raise _overlap(dataset, loaded, repeats, repeated, fresh, fix)
    if early is not None:
        (time,) = one_row(db, f"SELECT e.time FROM unsplit e WHERE e.row = {early}")
        raise EyecatchError(
            f"{loaded.place(early)}: this event is from {moment(as_datetime(time))}, "
            f"but {dataset.ref} goes up to {end}, and its histories would change.",
            fix,
        )
    return False


def _by_order(
    dataset: Dataset, loaded: LoadedEvents, new: NDArray[np.uint64], scratch: Path
) -> bool:
    """With no times, equal rows are common, and only a run of them is a repeat."""
    room = np.broadcast_to(np.uint64(0), dataset.end + 1)
    with (
        _searchable(scratch / "stored.keys", chunks(room)) as stored,
        _searchable(scratch / "new.keys", chunks(new)) as fresh,
    ):
        for rows in _stored_events(dataset):
            # A row's time is its place in the log, whichever split a column put it in.
            np.frombuffer(stored, np.uint64)[rows["time"]] = _keys(rows, timed=False)
        if stored.find(fresh) >= 0:
            return True
        # An ending that also occurs earlier in the log could open the new rows by chance.
        size = KEY_BYTES
        while size < len(stored) and stored.find(stored[-size:]) < len(stored) - size:
            size *= 2
        ending = stored[-size:]
        if (start := fresh.find(ending)) < 0:
            return False
        end = start + len(ending)
        shared = min(end, len(stored))
        if stored.find(memoryview(fresh)[end - shared : end], len(stored) - shared) < 0:
            return False
    first, last = (end - shared) // KEY_BYTES, end // KEY_BYTES
    fix = f"Append only the rows after {loaded.place(last - 1)}."
    raise _overlap(dataset, loaded, last - first, first, 0 if first else last, fix)


@contextmanager
def _searchable(path: Path, keys: Iterable[NDArray[np.uint64]]) -> Iterator[mmap.mmap]:
    with path.open("w+b") as file:
        for chunk in keys:
            chunk.tofile(file)
        with mmap.mmap(file.fileno(), 0) as mapped:
            yield mapped


def _overlap(
    dataset: Dataset, loaded: LoadedEvents, repeats: int, repeated: int, fresh: int, fix: str
) -> EyecatchError:
    return EyecatchError(
        f"{loaded.name} overlaps {dataset.ref}, which has {repeats:,} of its {loaded.rows:,} "
        f"events: the one at {loaded.place(repeated)}, but not the one at {loaded.place(fresh)}.",
        fix,
    )
