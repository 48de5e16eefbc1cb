"""A run's curves: one file a metric, of fixed-size records that are only ever added at the end."""

import hashlib
import os
import struct
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eyecatch.workspace import read_record, write_record

if TYPE_CHECKING:
    from numpy.typing import NDArray

POINT = struct.Struct("<qdd")
POINT_FIELDS = [("step", "<i8"), ("time", "<f8"), ("value", "<f8")]


class Curves:
    """The points of each metric, in the order of their steps."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def log(self, metric: str, step: int, value: float) -> None:
        """Add a point. It is one write, so it outlives a kill once this returns."""
        path = self._path(metric)
        if not path.exists():
            self.folder.mkdir(exist_ok=True)
            write_record(path.with_suffix(".json"), {"metric": metric})
        with path.open("ab", buffering=0) as file:
            file.write(POINT.pack(step, time.time(), value))

    def metrics(self) -> list[str]:
        paths = self.folder.glob("*.points")
        return sorted(read_record(path.with_suffix(".json"))["metric"] for path in paths)

    def read(self, metric: str) -> "NDArray[Any]":
        """Return records of `step`, `time` and `value`. A torn last one is left out."""
        import numpy as np  # Listing runs does without it.

        path = self._path(metric)
        return np.fromfile(path, POINT_FIELDS, count=path.stat().st_size // POINT.size)

    def rewind(self, step: int) -> None:
        """Forget the points after `step`, which a resumed run is about to log again."""
        for metric in self.metrics():
            kept = int((self.read(metric)["step"] <= step).sum())
            os.truncate(self._path(metric), kept * POINT.size)

    def _path(self, metric: str) -> Path:
        # A name may hold slashes, or differ from another only in case.
        return self.folder / f"{hashlib.blake2b(metric.encode(), digest_size=8).hexdigest()}.points"
