"""One metric of several runs, for a chart or for a spreadsheet."""

import math
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from eyecatch import tracking
from eyecatch.api.comparing import rank_runs
from eyecatch.errors import EyecatchError
from eyecatch.formatting import csv_text
from eyecatch.tracking import Curves, Run, overlay
from eyecatch.tracking.logs.exported import HEADER, csv_lines
from eyecatch.tracking.overlay import Axis, Line
from eyecatch.web.workbench.caching import cached_by_file
from eyecatch.web.workbench.standings import MOST_DRAWN
from eyecatch.workspace import Workspace

BUCKETS_IN_ALL, FEWEST_BUCKETS = 8000, 16
KEPT_BUCKETS = 500_000
LINES_AT_ONCE = 20_000
MOST_SIDE_BY_SIDE = 50
GONE = FileNotFoundError, EyecatchError
"""A run may be renamed or removed between any two reads."""

# Threads that each read many small files spend more time handing over the GIL than reading.
_reading = Lock()


class Window(BaseModel):
    """A stretch of one metric."""

    model_config = ConfigDict(use_attribute_docstrings=True, frozen=True)

    metric: str
    axis: Axis = "step"
    """`time` is the seconds since the first point of any of a run's curves."""
    start: float = -math.inf
    stop: float = math.inf


class Chart(Window):
    runs: list[str] = Field(max_length=MOST_DRAWN)
    buckets: int = Field(500, ge=1, le=4000)
    """The most a curve. Where there are many runs, they get fewer."""
    seeds: bool = False
    """Whether runs that differ only in their seeds become their mean and standard deviation."""


def lines(home: Workspace, chart: Chart) -> list[dict[str, Any]]:
    """Runs that lack the metric, or that have been removed, are passed over."""
    count = min(chart.buckets, max(BUCKETS_IN_ALL // max(len(chart.runs), 1), FEWEST_BUCKETS))
    window, found, runs = Window(**dict(chart)), {}, {}
    with _reading if len(chart.runs) > MOST_SIDE_BY_SIDE else nullcontext():
        for name, run, curves in _having(home, chart.runs, chart.metric):
            with suppress(*GONE):
                found[name], runs[name] = _line(curves.stored(chart.metric), window, count), run
    groups = [[name] for name in found]
    if chart.seeds and found:
        records = {name: run.record() for name, run in runs.items()}
        variants = rank_runs(records, {name: {"": 0.0} for name in records}).variants
        groups = [variant.runs for variant in variants]
    return [
        {"runs": names, **{k: np.asarray(v).tolist() for k, v in line._asdict().items()}}
        for names in groups
        for line in [
            overlay.mean_of([found[n] for n in names], count) if names[1:] else found[names[0]]
        ]
    ]


def csv_of(home: Workspace, runs: list[str], window: Window) -> Iterator[str]:
    """Stream every point that was logged."""
    yield f"run,{HEADER}\n"
    for name, _, curves in _having(home, runs, window.metric):
        try:
            points = curves.read(window.metric)
        except GONE:
            continue
        start = f"{csv_text(name)},{csv_text(window.metric)}"
        shift = curves.first_time() if window.axis == "time" else 0
        points = points[
            overlay.within(points, window.axis, window.start + shift, window.stop + shift)
        ]
        for first in range(0, len(points), LINES_AT_ONCE):
            yield "".join(csv_lines(start, points[first : first + LINES_AT_ONCE]))


def _having(home: Workspace, names: list[str], metric: str) -> Iterator[tuple[str, Run, Curves]]:
    for name in dict.fromkeys(names):
        if (run := tracking.find_run(name, home)) and metric in (curves := run.curves):
            yield name, run, curves


@cached_by_file(KEPT_BUCKETS, lambda line: len(line.x) + FEWEST_BUCKETS)
def _line(path: Path, window: Window, count: int) -> Line:
    points = _points(Curves(path.parent), window)
    return overlay.line_of(points, window.axis, window.start, window.stop, count)


def _points(curves: Curves, window: Window) -> NDArray[Any]:
    points = curves.read(window.metric)
    if window.axis == "time":
        points["time"] -= curves.first_time()
    return points
