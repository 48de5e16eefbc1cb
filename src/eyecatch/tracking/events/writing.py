"""A run's curves and histograms as an event file."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from eyecatch.errors import EyecatchError
from eyecatch.tracking.events.finding import is_event_file
from eyecatch.tracking.events.messages import Event
from eyecatch.tracking.events.records import frame
from eyecatch.tracking.histograms import Histogram
from eyecatch.tracking.runs import Run
from eyecatch.tracking.series import file_stem
from eyecatch.workspace import replacing


def write_events(run: Run, folder: Path) -> Path:
    """Write one file into `folder`, in place of an earlier export of this run, and return it."""
    record = run.record()
    created = record.created.timestamp()
    path = folder / f"events.out.tfevents.{int(created)}.eyecatch-{file_stem(record.name)}"
    folder.mkdir(parents=True, exist_ok=True)
    if any(is_event_file(other.name) and other != path for other in folder.iterdir()):
        raise EyecatchError(
            f"{folder} holds other event files, which TensorBoard would mix with this run.",
            "Give each run a folder of its own.",
        )
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(frame(event.SerializeToString()) for event in _events(run, created))
    return path


def _events(run: Run, created: float) -> Iterator[Any]:
    """Use the first kinds of summary, which every version of TensorBoard and its readers take."""

    def event(step: int, time: float, **value: Any) -> Any:
        made = Event(step=step, wall_time=created if math.isnan(time) else time)
        made.summary.value.add(**value)
        return made

    yield Event(wall_time=created, file_version=b"brain.Event:2")
    curves, histograms = run.curves, run.histograms
    for metric in (metrics := curves.metrics()):
        tag = metric.encode(errors="replace")
        for step, time, value in curves.read(metric).tolist():
            yield event(step, time, tag=tag, simple_value=value)
    for name in histograms.names():
        # TensorBoard shows a tag under one plugin only.
        tag = (f"{name}/histogram" if name in metrics else name).encode(errors="replace")
        for histogram in histograms.read(name):
            yield event(histogram.step, histogram.time, tag=tag, histo=_fields(histogram))


def _fields(histogram: Histogram) -> dict[str, Any]:
    edges, counts = histogram.edges, histogram.counts
    middles = (edges[:-1] + edges[1:]) / 2
    return {
        "min": edges[0],
        "max": edges[-1],
        "num": counts.sum(),
        "sum": counts @ middles,
        "sum_squares": counts @ middles**2,
        "bucket_limit": edges[1:].tolist(),
        "bucket": counts.tolist(),
    }
