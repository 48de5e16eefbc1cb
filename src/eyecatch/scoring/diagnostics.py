"""What a single figure hides: the ROC curve, calibration, and warm items against cold ones."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from eyecatch.auc import Labels, Scores, auc

ROC_POINTS = 200
CALIBRATION_BINS, FEWEST_IN_A_BIN = 20, 50


class _Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Line(_Record):
    x: list[float]
    y: list[float]


class Diagnosis(_Record):
    """How some rows were scored."""

    rows: int
    label_rate: float
    auc: float | None
    roc: Line | None
    """True positive rate over false positive rate."""
    mean_score: float | None
    """This and `calibration` are `None` where the scores aren't probabilities."""
    calibration: Line | None
    """Label rate over mean score, in bins of as many rows."""


def diagnose(
    labels: Labels, scores: Scores, cold: NDArray[np.bool_] | None, negative_rate: float | None
) -> dict[str, Diagnosis]:
    """Look at `all` rows, and where both have any, at the `warm` and the `cold` ones.

    With no `negative_rate`, scores aren't probabilities.
    """
    order = np.argsort(scores)
    parts = {"all": order}
    if cold is not None and 0 < cold.sum() < len(cold):
        parts |= {"warm": order[~cold[order]], "cold": order[cold[order]]}
    return {name: _diagnose(labels[at], scores[at], negative_rate) for name, at in parts.items()}


def _diagnose(labels: Labels, scores: Scores, negative_rate: float | None) -> Diagnosis:
    """The scores rise. A kept non-click stands for `1 / negative_rate` of them."""
    weights, area = np.where(labels, 1, 1 / (negative_rate or 1)), auc(labels, scores)
    return Diagnosis(
        rows=len(labels),
        label_rate=np.average(labels, weights=weights),
        auc=area,
        roc=None if area is None else _roc(labels[::-1], scores[::-1]),
        mean_score=np.average(scores, weights=weights) if negative_rate else None,
        calibration=_calibration(labels, scores, weights) if negative_rate else None,
    )


def _roc(labels: Labels, scores: Scores) -> Line:
    """A threshold falls between two scores, so tied rows make one straight piece."""
    ends = np.append(np.flatnonzero(np.diff(scores)), len(scores) - 1)
    true = np.append(0, labels.cumsum()[ends])
    false = np.append(0, ends + 1) - true
    x, y = false / false[-1], true / true[-1]
    kept = np.unique((x + y).searchsorted(np.linspace(0, 2, ROC_POINTS)).clip(max=len(x) - 1))
    return Line(x=x[kept].tolist(), y=y[kept].tolist())


def _calibration(labels: Labels, scores: Scores, weights: Scores) -> Line:
    bins = min(CALIBRATION_BINS, len(scores) // FEWEST_IN_A_BIN + 1)
    starts = np.unique(scores.searchsorted(scores[np.arange(bins) * len(scores) // bins]))
    total, x, y = (np.add.reduceat(weights * each, starts) for each in (1, scores, labels))
    return Line(x=(x / total).tolist(), y=(y / total).tolist())
