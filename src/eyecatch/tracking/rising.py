"""Writing curves that come from outside, where a step may be reported again."""

import os
from bisect import bisect_left
from pathlib import Path

from eyecatch.tracking.curves import POINT, Curves


class RisingCurves:
    """A point supersedes those of its step and later ones. Points are stored by `flush`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: dict[str, list[tuple[int, float, float]]] = {}

    def add(self, metric: str, step: int, value: float, time: float) -> None:
        if (points := self._waiting.get(metric)) is None:
            points = self._waiting[metric] = []
        while points and points[-1][0] >= step:
            points.pop()
        points.append((step, time, value))

    def flush(self) -> None:
        # A new writer each time, since only a writer's first points supersede stored ones.
        with _OrderedCurves(self._folder) as curves:
            for metric in list(self._waiting):
                curves.append(metric, self._waiting[metric])
                del self._waiting[metric]


class _OrderedCurves(Curves):
    """Steps are known to rise, so one is found without NumPy and without reading the file."""

    def append(self, metric: str, points: list[tuple[int, float, float]]) -> None:
        self._write(metric, points[0][0], b"".join([POINT.pack(*point) for point in points]))

    def _bytes_before(self, name: str, step: int) -> int:
        with self._path(name).open("rb") as file:

            def step_at(offset: int) -> int:
                return int(POINT.unpack(os.pread(file.fileno(), POINT.size, offset))[0])

            offsets = range(0, file.seek(0, os.SEEK_END) - POINT.size + 1, POINT.size)
            return POINT.size * bisect_left(offsets, step, key=step_at)
