"""Gives each event its split, and moves on the splits of the version before."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.preparing.events import LoadedEvents, label_of
from eyecatch.data.preparing.inputs import Inputs
from eyecatch.data.preparing.queries import Database, one_row, spill
from eyecatch.data.split import SPLITS
from eyecatch.errors import EyecatchError

TRAIN, VALID, TEST = range(len(SPLITS))


def split_events(
    db: Database, inputs: Inputs, loaded: LoadedEvents, scratch: Path, warnings: list[str]
) -> int:
    """Create the view `events` from `unsplit`, with a `split` for each row.

    Return how many steps towards training the splits of the earlier version take.
    """
    events, earlier = inputs.spec.events, inputs.earlier
    given = not events.split_by_time and (not earlier or _holds_out_both(db))
    split, steps = "e.split", TEST
    if not given:
        spill(db, "SELECT e.time FROM unsplit e", scratch)
        times = np.load(scratch / "time.npy", mmap_mode="r+")
        times.sort()
        if borders := _borders_by_share(times, events):
            valid, test = borders
        elif earlier:
            # Too few times to split, as in one day of dates: each of them pushes the splits on.
            later = sorted({int(times[0]), int(times[-1])} - {earlier.end})
            *_, valid, test = earlier.end, earlier.end, *later
            steps = len(later)
        else:
            what = f'distinct times in "{events.time}"' if events.time else "rows"
            raise EyecatchError(
                f"{loaded.name} has fewer than three {what}, so a split would be empty.",
                "Add more events, or set split to a column of train, valid and test.",
            )
        split = f"(e.time >= {valid})::TINYINT + (e.time >= {test})::TINYINT"
        if one_row(db, "SELECT 1 FROM unsplit e WHERE e.split IS NOT NULL LIMIT 1"):
            warnings.append(
                f'{loaded.name} was split by time. For its column "{events.split}" to count, '
                "every row needs a value in it, and both valid and test must occur."
            )
    db.execute(
        f"CREATE OR REPLACE VIEW events AS SELECT * REPLACE ({split} AS split) FROM unsplit e"
    )
    if not earlier:
        _check_splits(db, events, loaded.name)
    return steps


def _holds_out_both(db: Database) -> bool:
    splits = {split for (split,) in db.execute("SELECT DISTINCT e.split FROM unsplit e").fetchall()}
    return splits - {TRAIN} == {VALID, TEST}


def _borders_by_share(times: NDArray[np.int64], events: EventsSpec) -> tuple[int, int] | None:
    """Return the first times of validation and of test, so that no timestamp is on both sides."""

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
        return None
    test = edge(events.test_share, third, group(len(times) - 1)[0])
    valid = edge(events.test_share + events.valid_share, second, group(test - 1)[0])
    valid = valid if events.valid_share else test
    return int(times[valid]), int(times[test])


def _check_splits(db: Database, events: EventsSpec, name: str) -> None:
    counts = ", ".join(f"count(*) FILTER (e.split = {split})" for split in range(len(SPLITS)))
    positives, *rows = one_row(
        db, f"SELECT sum({label_of(events)}) FILTER (e.split = 0), {counts} FROM events e"
    )
    for split, count in zip(SPLITS, rows, strict=True):
        if not count and split != "valid":
            raise EyecatchError(
                f'{name}: no row has "{split}" in column "{events.split}".',
                "Give both train and test some rows, or remove split to split by time.",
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
