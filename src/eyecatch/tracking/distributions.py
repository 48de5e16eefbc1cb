"""A series of histograms, made ready to draw over time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from eyecatch.tracking.histograms import BINS, Histogram

SHARES = (0, 0.0228, 0.1587, 0.5, 0.8413, 0.9772, 1)
"""The median, where one and two standard deviations would be, and the ends."""
MOST_STEPS, MOST_RIDGES = 300, 16


class Distribution(BaseModel):
    """How some values were spread, step by step."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    steps: list[int]
    quantiles: list[list[float]]
    """For each of `SHARES`, a value a step."""
    not_finite: list[int]
    """The steps that had NaNs or infinities."""
    centres: list[float]
    """Of bins that all steps share."""
    ridges: dict[int, list[float]]
    """For a few steps, the share of the values in each of those bins."""

    @classmethod
    def of(cls, histograms: Sequence[Histogram]) -> "Distribution":
        filled = [each for each in histograms if each.counts.sum() > 0]
        shown, ridges = _thinned(filled, MOST_STEPS), _thinned(filled, MOST_RIDGES)
        # A few far values would squeeze all the others into one bin.
        ends = np.array([_quantiles(each, (0.001, 0.999)) for each in ridges] or [np.zeros(2)])
        low, high = ends.min(), ends.max()
        margin = (high - low) / BINS or abs(low) / 2 or 1
        edges = np.linspace(low - margin, high + margin, BINS + 1)
        return cls(
            steps=[each.step for each in shown],
            quantiles=np.transpose([_quantiles(each, SHARES) for each in shown]).tolist(),
            not_finite=[each.step for each in histograms if each.not_finite],
            centres=((edges[1:] + edges[:-1]) / 2).tolist(),
            ridges={
                each.step: np.diff(np.interp(edges, each.edges, _below(each))).tolist()
                for each in ridges
            },
        )


def _thinned(histograms: Sequence[Histogram], most: int) -> list[Histogram]:
    places = np.linspace(0, len(histograms) - 1, min(most, len(histograms))).round()
    return [histograms[int(place)] for place in places]


def _below(histogram: Histogram) -> NDArray[np.float64]:
    """Return the share of the values below each edge."""
    shares: NDArray[np.float64] = np.append(0, histogram.counts.cumsum()) / histogram.counts.sum()
    return shares


def _quantiles(histogram: Histogram, shares: Sequence[float]) -> NDArray[np.float64]:
    """Values are taken to be even within a bin. Empty bins at either end don't count."""
    first, last = np.flatnonzero(histogram.counts)[[0, -1]]
    used = slice(first, last + 2)
    return np.asarray(np.interp(shares, _below(histogram)[used], histogram.edges[used]))
