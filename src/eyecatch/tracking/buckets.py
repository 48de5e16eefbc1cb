"""Reducing a long curve to what a chart can show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyecatch.errors import EyecatchError

BUCKET_FIELDS = [
    *((name, "<i8") for name in ("first_step", "last_step", "points", "nans")),
    *((name, "<f8") for name in ("time", "min", "max", "mean")),
]


def reduce_points(points: NDArray[Any], count: int) -> NDArray[Any]:
    """Divide the points' steps evenly, and describe each part that has any.

    With no more than `count` points, each is a bucket of its own. `time` is the last point's.
    `min`, `max` and `mean` are of the values that aren't NaN, and NaN if none is.
    """
    if count < 1:
        raise EyecatchError(f"a curve can't be cut into {count} buckets.", "Ask for 1 or more.")
    steps, values = points["step"], np.ascontiguousarray(points["value"])
    starts = np.arange(len(points)) if len(points) <= count else _even_starts(steps, count)
    buckets = np.zeros(len(starts), BUCKET_FIELDS)
    if not len(points):
        return buckets
    ends = np.append(starts[1:], len(points))
    buckets["first_step"], buckets["last_step"] = steps[starts], steps[ends - 1]
    buckets["points"], buckets["time"] = ends - starts, points["time"][ends - 1]
    # These are several times quicker than fmin and fmax, and show any NaN.
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    if np.isnan(low).any():
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        nans = np.isnan(values)
        buckets["nans"], values = np.add.reduceat(nans, starts), np.where(nans, 0, values)
    buckets["min"], buckets["max"] = low, high
    with np.errstate(invalid="ignore", over="ignore"):
        buckets["mean"] = np.add.reduceat(values, starts) / (buckets["points"] - buckets["nans"])
    return buckets


def _even_starts(steps: NDArray[np.int64], count: int) -> NDArray[np.intp]:
    first, span = int(steps[0]), int(steps[-1]) - int(steps[0]) + 1
    edges = first + (np.arange(count) * (span / count)).astype(np.int64)
    starts = steps.searchsorted(edges)
    return np.unique(starts[starts < len(steps)])
