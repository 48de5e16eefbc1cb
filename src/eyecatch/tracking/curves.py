"""A run's curves: one file a metric, of fixed-size points."""

import math
import os
import struct
from time import time as now
from typing import TYPE_CHECKING, Any

from eyecatch.tracking.series import Series

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

POINT = struct.Struct("<qdd")
POINT_FIELDS = [("step", "<i8"), ("time", "<f8"), ("value", "<f8")]


class Curves(Series):
    """The points of each metric. NumPy is imported late, since logging and listing do without."""

    suffix = ".points"

    def metrics(self) -> list[str]:
        return self.names()

    def add(self, metric: str, step: int, value: float, time: float | None = None) -> None:
        """Add a point, by default at the present Unix time."""
        self._write(metric, step, POINT.pack(step, now() if time is None else time, value))

    def extend(
        self, metric: str, steps: "ArrayLike", values: "ArrayLike", times: "ArrayLike"
    ) -> None:
        """Add many points at once. A time that isn't known is NaN."""
        import numpy as np

        points = np.empty(np.shape(steps), POINT_FIELDS)
        points["step"], points["time"], points["value"] = steps, times, values
        if len(points):
            self._write(metric, int(points["step"][0]), points.tobytes())

    def read(
        self, metric: str, start: int | None = None, stop: int | None = None
    ) -> "NDArray[Any]":
        """Return records of `step`, `time` and `value`, in order, from `start` through `stop`."""
        import numpy as np

        points = self._as_written(metric)
        steps = points["step"]
        if (steps[1:] < steps[:-1]).any():
            points = points[np.argsort(steps, kind="stable")]
        low = 0 if start is None else points["step"].searchsorted(start, "left")
        return points[low : None if stop is None else points["step"].searchsorted(stop, "right")]

    def last_values(self) -> dict[str, float]:
        """Return the value that was added last, for each metric that has one."""
        values = {}
        for metric in self.metrics():
            with self._path(metric).open("rb") as file:
                if count := file.seek(0, os.SEEK_END) // POINT.size:
                    file.seek((count - 1) * POINT.size)
                    values[metric] = POINT.unpack(file.read(POINT.size))[2]
        return values

    def first_time(self) -> float:
        """Return the earliest of the curves' first times, or NaN if none is known."""
        times = []
        for path in self.folder.glob(f"*{self.suffix}"):
            with path.open("rb") as file:
                if len(first := file.read(POINT.size)) == POINT.size:
                    times.append(POINT.unpack(first)[1])
        return min(filter(math.isfinite, times), default=math.nan)

    def buckets(
        self, metric: str, count: int = 1000, start: int | None = None, stop: int | None = None
    ) -> "NDArray[Any]":
        """Reduce a range of steps to at most `count` buckets, which hide no spike and no NaN."""
        from eyecatch.tracking.buckets import reduce_points

        return reduce_points(self.read(metric, start, stop), count)

    def _as_written(self, metric: str) -> "NDArray[Any]":
        """A torn last point is left out. The file is read, as a map would crash on a rewind."""
        import numpy as np

        path = self.stored(metric)
        return np.fromfile(path, POINT_FIELDS, count=path.stat().st_size // POINT.size)

    def _bytes_before(self, name: str, step: int) -> int:
        later = self._as_written(name)["step"] >= step
        return POINT.size * int(later.argmax() if later.any() else len(later))
