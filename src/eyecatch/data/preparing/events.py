"""Loads the events, and gives each its split."""

import filecmp
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.preparing.features import feature_columns
from eyecatch.data.preparing.queries import Database, one_row, spill
from eyecatch.data.reading import Column, Role, find_files, read_table
from eyecatch.data.spec import EventsSpec, Spec, SplitPaths
from eyecatch.data.split import SPLITS
from eyecatch.errors import EyecatchError


def event_columns(events: EventsSpec, *, labelled: bool, new: bool) -> list[Column]:
    """List what to read. `new` rows may do without a request and, if only scored, a time."""
    # Labelled rows may be the dataset's own, and with no time they would see their own clicks.
    timed = not new or (labelled and events.has_histories)
    label = events.label if labelled else None
    rated = events.positive_from is not None
    wanted = [
        ("user", events.user, Role.ID, True, True),
        ("item", events.item, Role.ID, True, False),
        ("time", events.time, Role.TIME, timed, not timed),
        ("request", events.request, Role.ID, not new, True),
        ("label", label, Role.NUMBER if rated else Role.LABEL, True, False),
        ("split", None if new else events.split, Role.SPLIT, True, False),
    ]
    return feature_columns(events) + [
        Column(alias, name, role, required=required, blank=blank)
        for alias, name, role, required, blank in wanted
        if name
    ]


def load_events(db: Database, spec: Spec, scratch: Path) -> tuple[str, dict[str, str]]:
    """Create the view `events`, where each row has a `time` and a `split`.

    Return a name for its files, and what they settled about how their cells are written.
    """
    events, path = spec.events, spec.events.path
    parts = [path.train, path.valid, path.test] if isinstance(path, SplitPaths) else [path]
    columns = event_columns(events, labelled=True, new=False)
    selects, names, offset = [], [], 0
    settled: dict[str, str] = {}
    found = [find_files(patterns, spec.base) for patterns in parts]
    _refuse_copies([path for files in found for path in files])
    for part, files in enumerate(found):
        loaded = read_table(db, f"events_{part}", files, events, columns, settled)
        settled = loaded.settled
        time = "" if events.time else f", e.row + {offset} AS time"
        split = f", {part} AS split" if len(parts) > 1 else ""
        selects.append(f"SELECT *{time}{split} FROM events_{part} e")
        names.append(loaded.name)
        offset += loaded.rows
    name, query = ", ".join(names), " UNION ALL ".join(selects)
    if events.split_by_time:
        spill(db, f"SELECT e.time FROM ({query}) e", scratch)
        times = np.load(scratch / "time.npy", mmap_mode="r+")
        valid, test = _split_times(times, events, name)
        split = f"(e.time >= {valid})::TINYINT + (e.time >= {test})::TINYINT"
        query = f"SELECT *, {split} AS split FROM ({query}) e"
    db.execute(f"CREATE VIEW events AS {query}")
    _check_splits(db, events, name)
    return name, settled


def _refuse_copies(paths: list[Path]) -> None:
    by_size: dict[int, list[Path]] = {}
    for path in paths:
        alike = by_size.setdefault(path.stat().st_size, [])
        for other in alike:
            if filecmp.cmp(other, path, shallow=False) and _has_second_line(path):
                raise EyecatchError(
                    f"{other} and {path} are the same, so each of their events would count twice.",
                    "Leave one of them out of path.",
                )
        alike.append(path)


def _has_second_line(path: Path) -> bool:
    """Exports of days with no events hold only a header, so they are alike and do no harm."""
    with path.open("rb") as file:
        return bool(file.readline() and file.readline().strip())


def drop_events(db: Database) -> None:
    """Free the events' text, the largest thing in the database, once it has been encoded."""
    for part in range(len(SPLITS)):
        db.execute(f"DROP TABLE IF EXISTS events_{part}")


def label_of(events: EventsSpec) -> str:
    """Return SQL for the label, 0 or 1, of the event `e`."""
    if events.positive_from is not None:
        return f"(e.label >= '{events.positive_from!r}'::DOUBLE)::TINYINT"
    return "e.label::TINYINT" if events.label else "1::TINYINT"


def _split_times(times: NDArray[np.int64], events: EventsSpec, name: str) -> tuple[int, int]:
    """Return the first times of validation and of test, so that no timestamp is on both sides."""
    times.sort()

    def group(place: int) -> tuple[int, int]:
        """Return the places where the rows that share this one's time start and end."""
        time = times[min(place, len(times) - 1)]
        return int(times.searchsorted(time, "left")), int(times.searchsorted(time, "right"))

    def edge(share: float, lowest: int, highest: int) -> int:
        target = round(len(times) * (1 - share))
        nearest = min(group(target), key=lambda place: abs(place - target))
        return min(max(nearest, lowest), highest)

    second = group(0)[1]
    third = group(second)[1]
    if third == len(times):
        what = f'distinct times in "{events.time}"' if events.time else "rows"
        raise EyecatchError(
            f"{name} has fewer than three {what}, so a split would be empty.",
            "Add more events, or set split to a column of train, valid and test.",
        )
    test = edge(events.test_share, third, group(len(times) - 1)[0])
    valid = edge(events.test_share + events.valid_share, second, group(test - 1)[0])
    return int(times[valid]), int(times[test])


def _check_splits(db: Database, events: EventsSpec, name: str) -> None:
    counts = ", ".join(f"count(*) FILTER (e.split = {split})" for split in range(len(SPLITS)))
    positives, *rows = one_row(
        db, f"SELECT sum({label_of(events)}) FILTER (e.split = 0), {counts} FROM events e"
    )
    for split, count in zip(SPLITS, rows, strict=True):
        if not count:
            raise EyecatchError(
                f'{name}: no row has "{split}" in column "{events.split}".',
                "Give each of train, valid and test some rows, or remove split to split by time.",
            )
    if events.label and positives in (0, rows[0]):
        if events.positive_from is not None:
            fix = "Set positive_from between the lowest and the highest rating."
        elif positives:
            fix = "If the log holds only positives, remove label: negatives are then sampled."
        else:
            fix = "Check that label names the column of clicks."
        kind = "positive" if positives else "negative"
        raise EyecatchError(
            f'{name}: by column "{events.label}", all {rows[0]:,} training rows are {kind}.', fix
        )
