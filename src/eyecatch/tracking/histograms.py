"""A run's histograms: one file a name, with a record for each step."""

import struct
from collections.abc import Iterator
from time import time as now
from typing import TYPE_CHECKING, Any, NamedTuple

from eyecatch.tracking.series import Series

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

HEAD = struct.Struct("<qdqq")
"""Step, time, values that weren't finite, and bins. The edges and counts follow, as float64."""
BINS = 64


class Histogram(NamedTuple):
    """How some values were spread at one step."""

    step: int
    time: float
    edges: "NDArray[Any]"
    """`[bins + 1]`, from the least value to the greatest."""
    counts: "NDArray[Any]"
    """`[bins]`."""
    not_finite: int = 0
    """The NaNs and infinities, which are in no bin."""

    @classmethod
    def of(cls, values: "ArrayLike", step: int) -> "Histogram":
        """Count values into even bins."""
        import numpy as np

        given = np.asarray(values).ravel()
        finite = given if (are := np.isfinite(given)).all() else given[are]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        bins = BINS if low < high else 1
        # Several times quicker than `np.histogram`, which also refuses a range that is too narrow.
        places = np.subtract(finite, low, dtype=np.float64)
        places /= high - low or 1
        places *= bins
        counts = np.bincount(places.astype(np.intp), minlength=bins + 1)
        counts[bins - 1] += counts[bins]
        edges = np.linspace(low, high, bins + 1)
        return cls(step, now(), edges, counts[:bins], len(given) - len(finite))


class Histograms(Series):
    """The histograms under each name."""

    suffix = ".histograms"

    def add(self, name: str, histogram: Histogram) -> None:
        import numpy as np

        step, time, edges, counts, not_finite = histogram
        head = HEAD.pack(step, time, not_finite, len(counts))
        self._write(name, step, head + np.concatenate([edges, counts], dtype="<f8").tobytes())

    def read(self, name: str) -> list[Histogram]:
        """Return them by step. A torn last one is left out."""
        return sorted((each for each, _ in self._records(name)), key=lambda each: each.step)

    def _records(self, name: str) -> Iterator[tuple[Histogram, int]]:
        """Yield each with the offset at which it ends."""
        import numpy as np

        content, start = self.stored(name).read_bytes(), 0
        while start + HEAD.size <= len(content):
            step, time, not_finite, bins = HEAD.unpack_from(content, start)
            if (end := start + HEAD.size + 8 * (2 * bins + 1)) > len(content):
                return
            numbers = np.frombuffer(content, "<f8", 2 * bins + 1, start + HEAD.size)
            yield Histogram(step, time, numbers[: bins + 1], numbers[bins + 1 :], not_finite), end
            start = end

    def _bytes_before(self, name: str, step: int) -> int:
        kept = 0
        for histogram, end in self._records(name):
            if histogram.step >= step:
                break
            kept = end
        return kept
