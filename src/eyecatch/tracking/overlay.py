"""Curves made ready to draw over each other: alone, or as the mean of several seeds."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyecatch.tracking.buckets import reduce_points

Axis = Literal["step", "time"]
Values = NDArray[np.float64]


class Line(NamedTuple):
    """A curve in a band, which is its points' range, or one standard deviation over seeds."""

    x: Values
    y: Values
    low: Values
    high: Values
    not_finite: Values
    """Where it had a NaN or an infinity."""
    exact: bool
    """Whether each point is one that was logged."""


def within(points: NDArray[Any], axis: Axis, start: float, stop: float) -> slice:
    """Find the points in a range of the axis."""
    if axis == "step":
        # NumPy would first copy the whole column, which lies apart.
        steps = points["step"]
        return slice(bisect_left(steps, start), bisect_right(steps, stop))
    seconds = points["time"]
    inside = np.flatnonzero((seconds >= start) & (seconds <= stop))
    before = np.count_nonzero(seconds < start)
    return slice(inside[0], inside[-1] + 1) if len(inside) else slice(before, before)


def line_of(points: NDArray[Any], axis: Axis, start: float, stop: float, count: int) -> Line:
    """Reduce a range to `count` buckets. It goes on for a point each way, to reach the edges."""
    chosen = within(points, axis, start, stop)
    buckets = reduce_points(points[max(chosen.start - 1, 0) : chosen.stop + 1], count)
    if axis == "step":
        x = buckets["first_step"] / 2 + buckets["last_step"] / 2
    else:
        buckets = buckets[np.isfinite(buckets["time"])]
        x = buckets["time"]
    wild = (buckets["nans"] > 0) | ~np.isfinite(buckets["mean"])
    exact = bool((buckets["points"] == 1).all())
    return Line(x, buckets["mean"], buckets["min"], buckets["max"], x[wild], exact)


def mean_of(lines: Sequence[Line], count: int) -> Line:
    """Average at each place the curves that reach it."""
    x = np.unique(np.concatenate([line.x for line in lines]))
    x = x if len(x) <= count else np.linspace(x[0], x[-1], count)
    filled = [line for line in lines if len(line.x)]
    spread = [np.interp(x, line.x, line.y, np.nan, np.nan) for line in filled]
    values = np.ma.masked_invalid(spread or [x])
    y, sd = values.mean(0).filled(np.nan), values.std(0, ddof=1).filled(0)
    # Without a seed that has diverged, the mean would seem to improve.
    for line, own in zip(filled, spread, strict=True):
        y[~np.isfinite(own) & (x >= line.x[0]) & (x <= line.x[-1])] = np.nan
    return Line(x, y, y - sd, y + sd, np.concatenate([line.not_finite for line in lines]), False)
