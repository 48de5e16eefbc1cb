"""The table of runs: filtered, ranked among those on the same rows, sorted and paged."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from eyecatch.api.comparing import differing_settings, rank_runs
from eyecatch.formatting import csv_text, setting
from eyecatch.web.workbench.run_index import Entry, RunIndex

PAGE_ROWS = 50
MOST_SETTINGS, MOST_METRICS = 6, 4
MOST_DRAWN = 1000
OWN_COLUMNS = ("rank", "name", "state", "model", "dataset", "group", "created")


class _Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class View(_Record):
    """Which runs to show, and how. It is the query of the page's address."""

    search: str = ""
    """Words that a run's name, notes or `key=value` settings must all hold."""
    dataset: str = ""
    group: str = ""
    state: str = ""
    by: str = ""
    """The metric to rank by. By default, one of validation."""
    sort: str = "rank"
    """A column: one of a run's own, `settings.KEY` or `results.METRIC`."""
    reverse: bool = False
    wide: bool = False
    """Whether to have every column."""
    page: int = Field(1, ge=1)
    run: list[str] = Field([], max_length=MOST_DRAWN)
    """Those whose curves are drawn."""
    top: int = Field(8, ge=0, le=MOST_DRAWN)
    """With no `run`: how many of the first rows are drawn."""


class Row(_Record):
    rank: int | None
    """Among the rows on its dataset. Runs that differ only in their seeds share one."""
    name: str
    state: str
    model: str | None
    dataset: str | None
    group: str | None
    created: datetime
    notes: str
    colour: int
    settings: dict[str, Any]
    """Those that differ."""
    results: dict[str, float]


class Standings(_Record):
    rows: list[Row]
    """All that pass the filters."""
    total: int
    settings: list[str]
    """This and `results` are the columns worth showing."""
    results: list[str]
    metrics: list[str]
    """All that could be ranked by."""
    ranked_by: list[str]
    drawn: list[Row]
    curves: list[str]
    """Those that the drawn runs have."""
    datasets: list[str]
    groups: list[str]
    remarks: list[str]

    def csv_lines(self) -> Iterator[str]:
        yield _line([*OWN_COLUMNS, "notes", *self.settings, *self.results])
        for row in self.rows:
            own = [getattr(row, column) for column in (*OWN_COLUMNS, "notes")]
            yield _line(
                [*own, *map(row.settings.get, self.settings), *map(row.results.get, self.results)]
            )


def standings(index: RunIndex, view: View) -> Standings:
    everything = index.entries()
    entries = {each.record.name: each for each in everything if _passes(each, view)}
    ranks, ranked_by, remarks = _rank(entries, view.by)
    differing = differing_settings([entries[name].record for name in ranks])
    # A script may have a setting of its own by one of these names.
    given = {key for entry in entries.values() for key in entry.record.settings}
    settings = [key for key in differing if key in given or key not in OWN_COLUMNS]
    rows = [
        _row(index, entries[name], rank, {key: differing[key][place] for key in settings})
        for place, (name, rank) in enumerate(ranks.items())
    ]
    rows = _sorted(rows, view)
    named = {each.record.name: each for each in everything}
    picked = [
        _row(index, named[name], None, {}) for name in dict.fromkeys(view.run) if name in named
    ]
    drawn = picked if view.run else rows[: view.top]
    metrics = list(dict.fromkeys(metric for row in rows for metric in row.results))
    curves = {metric for row in drawn for metric in named[row.name].metrics}
    newest_first = [each.record for each in everything[::-1]]
    return Standings(
        rows=rows,
        total=len(everything),
        settings=settings[: None if view.wide else MOST_SETTINGS],
        results=by_interest(metrics, ranked_by)[: None if view.wide else MOST_METRICS],
        metrics=sorted(metrics),
        ranked_by=ranked_by,
        drawn=drawn,
        curves=by_interest(sorted(curves), ranked_by),
        datasets=list({each.dataset: None for each in newest_first if each.dataset}),
        groups=list({each.group: None for each in newest_first if each.group}),
        remarks=remarks
        + [f"The run in {name} is left out: {why}" for name, why in index.unreadable.items()],
    )


def by_interest(metrics: list[str], ranked_by: list[str]) -> list[str]:
    """Put first what is ranked by, then the same on other splits, and then the losses."""
    judges = {metric.rpartition("/")[2] for metric in ranked_by}

    def place(metric: str) -> tuple[bool, ...]:
        name = metric.rpartition("/")[2]
        return (
            metric not in ranked_by,
            name not in judges,
            "loss" not in name and "cold" not in name,
        )

    return sorted(metrics, key=place)


def _passes(entry: Entry, view: View) -> bool:
    record = entry.record
    if any(getattr(view, key) not in ("", getattr(record, key)) for key in ("group", "state")):
        return False
    if view.dataset not in ("", record.dataset, record.dataset_name):
        return False
    if not (words := view.search.casefold().split()):
        return True
    facts = record.model_dump(
        include={"name", "model", "dataset", "group", "state", "seed", "notes"}
    )
    known = [*record.settings.items(), *facts.items()]
    pairs = {_as_stored(f"{key}={setting(value)}".casefold()) for key, value in known}
    text = " ".join(map(setting, facts.values())).casefold()
    # "lr=0.1" must not find 0.15.
    return all(_as_stored(word) in pairs or word in text for word in words)


def _as_stored(pair: str) -> str:
    """Spell `lr=5e-4` as a record has it."""
    key, equals, value = pair.partition("=")
    with suppress(ValueError):
        value = str(int(value)) if value.isdecimal() else str(float(value)).removesuffix(".0")
    return key + equals + value


def _rank(entries: dict[str, Entry], by: str) -> tuple[dict[str, int | None], list[str], list[str]]:
    """Return each run's rank, with the dataset that was trained on last first."""
    datasets: dict[str | None, dict[str, Entry]] = {}
    for name, entry in reversed(entries.items()):
        datasets.setdefault(entry.record.dataset, {})[name] = entry
    ranks: dict[str, int | None] = {}
    unranked: dict[str, int | None] = {}
    judges, remarks = [], []
    for dataset, members in datasets.items():
        members = dict(reversed(members.items()))
        results = {name: each.results for name, each in members.items()}
        chosen = by if any(by in each for each in results.values()) else None
        found = rank_runs({name: each.record for name, each in members.items()}, results, chosen)
        for place, variant in enumerate(found.variants, 1):
            spread = variant.results.get(found.ranked_by or "")
            (ranks if found.ranked_by else unranked).update(
                dict.fromkeys(
                    variant.runs, place if spread and math.isfinite(spread.mean) else None
                )
            )
        judges += [found.ranked_by] if found.ranked_by else []
        where = f"{dataset or 'Runs with no dataset'}: " * (len(datasets) > 1)
        remarks += [
            where + remark for remark in found.remarks if members.keys() - {*found.variants[0].runs}
        ]
    return ranks | unranked, list(dict.fromkeys(judges)), remarks


def _row(index: RunIndex, entry: Entry, rank: int | None, settings: dict[str, Any]) -> Row:
    record = entry.record
    own = {column: getattr(record, column) for column in (*OWN_COLUMNS[1:], "notes")}
    return Row(
        rank=rank, colour=index.colour(record), settings=settings, results=entry.results, **own
    )


def _sorted(rows: list[Row], view: View) -> list[Row]:
    """Rows with no value come last either way."""
    kind, _, key = view.sort.partition(".")

    def value(row: Row) -> Any:
        if kind in ("settings", "results"):
            return getattr(row, kind).get(key)
        return getattr(row, kind) if kind in OWN_COLUMNS else None

    def order(row: Row) -> tuple[bool, Any]:
        is_number = isinstance(found := value(row), int | float)
        return not is_number, found if is_number else str(found).casefold()

    if kind == "rank":
        return rows[::-1] if view.reverse else rows
    blank = [row for row in rows if value(row) is None or value(row) != value(row)]
    names = {row.name for row in blank}
    return sorted((r for r in rows if r.name not in names), key=order, reverse=view.reverse) + blank


def _line(cells: list[Any]) -> str:
    texts = (repr(c) if type(c) in (int, float) else csv_text(setting(c)) for c in cells)
    return ",".join(texts) + "\n"
