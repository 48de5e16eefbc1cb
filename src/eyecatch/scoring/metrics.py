"""How good a split's scores are. Each metric is over all rows, and `None` where undefined."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from eyecatch.auc import Labels, Scores, auc


class Metrics(BaseModel):
    """The measures of one set of labelled rows."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    rows: int
    auc: float | None
    gauc: float | None
    """The mean of each user's AUC, weighted by their rows. Users with one class don't count."""
    logloss: float
    calibration: float | None
    """Predicted clicks over real ones: 1 is right, and above 1 too hopeful."""
    cold_rows: int
    """Rows whose item training never saw."""
    cold_auc: float | None


def measure(
    labels: Labels,
    scores: Scores,
    users: NDArray[np.integer],
    cold: NDArray[np.bool_],
    negative_rate: float = 1.0,
) -> Metrics:
    """Measure probabilities. User 0 is no one. A kept non-click stands for `1 / negative_rate`."""
    weights = np.where(labels, 1.0, 1 / negative_rate)
    likelihoods = np.where(labels, scores, 1 - scores).clip(min=np.finfo(np.float64).eps)
    known = users != 0
    return Metrics(
        rows=len(labels),
        auc=auc(labels, scores),
        gauc=auc(labels[known], scores[known], users[known]),
        logloss=float(-np.average(np.log(likelihoods), weights=weights)),
        calibration=float((weights * scores).sum() / labels.sum()) if labels.any() else None,
        cold_rows=int(cold.sum()),
        cold_auc=auc(labels[cold], scores[cold]),
    )
