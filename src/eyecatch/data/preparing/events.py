"""Loads the events, as typed text."""

import filecmp
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.preparing.features import feature_columns
from eyecatch.data.preparing.inputs import Inputs
from eyecatch.data.preparing.queries import Database
from eyecatch.data.reading import Column, Role, files_of, read_table
from eyecatch.data.split import SPLITS
from eyecatch.errors import EyecatchError


@dataclass(frozen=True)
class LoadedEvents:
    name: str
    """Of their files."""
    rows: int
    place: Callable[[int], str]
    """Says where a `row` of the last source is, such as `clicks.csv, line 1042`."""
    files: list[tuple[str, str]]
    """SQL for each one's rows, and its name."""


def event_columns(events: EventsSpec, *, labelled: bool, new: bool) -> list[Column]:
    """List what to read. `new` rows may do without a request and, if only scored, a time."""
    # Labelled rows may be the dataset's own, and with no time they would see their own clicks.
    timed = not new or (labelled and events.has_histories and not events.history)
    label = events.label if labelled else None
    rated = events.positive_from is not None
    wanted = [
        ("user", events.user, Role.ID, True, True),
        ("item", events.item, Role.ID, True, False),
        ("time", events.time, Role.TIME, timed, not timed),
        ("request", events.request, Role.ID, not new, True),
        ("history", events.history, Role.IDS, labelled, True),
        ("label", label, Role.NUMBER if rated else Role.LABEL, True, False),
        ("split", None if new else events.split, Role.SPLIT, True, False),
    ]
    more: dict[str, dict[str, Any]] = {
        role: {"digits": events.digits(role)} for role in ("user", "item")
    }
    more["history"] = more["item"] | {
        "separator": events.history_separator,
        "longest": events.history_length,
    }
    return feature_columns(events) + [
        Column(alias, name, role, required=required, blank=blank, **more.get(alias, {}))
        for alias, name, role, required, blank in wanted
        if name
    ]


def load_events(db: Database, inputs: Inputs) -> LoadedEvents:
    """Create the view `unsplit`, where each row has a `time`, and a `split` if one was given."""
    events, earlier = inputs.spec.events, inputs.earlier
    columns = event_columns(events, labelled=True, new=False)
    if earlier:
        columns = [replace(c, required=False) if c.role is Role.SPLIT else c for c in columns]
    _refuse_copies([path for source in inputs.events.values() for path in files_of(source)])
    selects, names, files, rows = [], [], [], 0
    layout, start = inputs.layout(events, "events"), earlier.end + 1 if earlier else 0
    for part, (given, source) in enumerate(inputs.events.items()):
        settled = inputs.settled.get("events")
        loaded = read_table(
            db, f"events_{part}", source, layout, columns, settled, may_be_empty=bool(earlier)
        )
        inputs.settled["events"] = loaded.settled
        time = "" if events.time else f", e.row + {start + rows} AS time"
        split = "" if events.split else f", {'NULL' if given is None else given} AS split"
        selects.append(f"SELECT *{time}{split} FROM events_{part} e")
        names.append(loaded.name)
        files += [
            (f"(FROM events_{part} e WHERE e.row >= {first} AND e.row < {end})", name)
            for name, first, end in loaded.files
        ]
        rows += loaded.rows
    db.execute(f"CREATE VIEW unsplit AS {' UNION ALL '.join(selects)}")
    return LoadedEvents(", ".join(names), rows, loaded.place, files)


def _refuse_copies(paths: list[Path]) -> None:
    by_size: dict[int, list[Path]] = {}
    for path in paths:
        alike = by_size.setdefault(path.stat().st_size, [])
        for other in alike:
            if filecmp.cmp(other, path, shallow=False) and _has_second_line(path):
                raise EyecatchError(
                    f"{other} and {path} are the same, so each of their events would count twice.",
                    "Leave one of them out.",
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
