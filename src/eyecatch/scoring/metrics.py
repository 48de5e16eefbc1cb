"""How good a split's scores are. Each metric is over all rows, and `None` where undefined."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from eyecatch.auc import Labels, Scores, auc


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, extra="forbid")


class OrderMetrics(_Record):
    """How well scores of any scale put some labelled rows in order."""

    rows: int
    auc: float | None
    gauc: float | None
    """The mean of each user's AUC, weighted by their rows. Users with one class don't count."""
    cold_rows: int
    """Rows whose item training never saw."""
    cold_auc: float | None


class Metrics(OrderMetrics):
    """The measures of probabilities."""

    logloss: float
    calibration: float | None
    """Predicted clicks over real ones: 1 is right, and above 1 too hopeful."""


class RatingMetrics(OrderMetrics):
    """The measures of predicted ratings."""

    rmse: float
    mse: float
    mae: float


class TopK(_Record):
    """How often a click's item was among the best `k` of the catalogue, at that time."""

    k: int
    queries: int
    """The clicks that were tried."""
    ndcg: float | None
    recall: float | None
    popular_ndcg: float | None
    """With the items that were clicked most in training."""
    popular_recall: float | None
    cold_recall: float | None
    """Of the clicks on items that training never saw."""


class RecallMetrics(TopK, OrderMetrics):
    """The measures of a model that is meant to find items."""


class RankerTopK(TopK, Metrics):
    """A ranker's measures, when it is asked to find items too."""


class RatingTopK(TopK, RatingMetrics):
    """The same for a model of ratings."""


EventMetrics = Metrics | RatingMetrics | RecallMetrics | RankerTopK | RatingTopK | OrderMetrics


def measure_order(
    labels: Labels, scores: Scores, users: NDArray[np.integer], cold: NDArray[np.bool_]
) -> OrderMetrics:
    """User 0 is no one."""
    known = users != 0
    return OrderMetrics(
        rows=len(labels),
        auc=auc(labels, scores),
        gauc=auc(labels[known], scores[known], users[known]),
        cold_rows=int(cold.sum()),
        cold_auc=auc(labels[cold], scores[cold]),
    )


def measure_chances(
    order: OrderMetrics, labels: Labels, scores: Scores, negative_rate: float
) -> Metrics:
    """A kept non-click stands for `1 / negative_rate` of them."""
    weights = np.where(labels, 1.0, 1 / negative_rate)
    return Metrics(
        **dict(order),
        logloss=log_loss(np.where(labels, scores, 1 - scores), weights),
        calibration=float((weights * scores).sum() / labels.sum()) if labels.any() else None,
    )


def log_loss(likelihoods: Scores, weights: Scores | None = None) -> float:
    floored = likelihoods.clip(min=np.finfo(np.float64).eps)
    return float(-np.average(np.log(floored), weights=weights))


def measure_ratings(order: OrderMetrics, errors: Scores) -> RatingMetrics:
    mse = float(np.square(errors).mean())
    return RatingMetrics(**dict(order), rmse=mse**0.5, mse=mse, mae=float(np.abs(errors).mean()))


def with_top(metrics: OrderMetrics, top: TopK) -> RecallMetrics | RankerTopK | RatingTopK:
    """Join the two sets of measures."""
    values = dict(metrics) | dict(top)
    if isinstance(metrics, Metrics):
        return RankerTopK(**values)
    return RatingTopK(**values) if isinstance(metrics, RatingMetrics) else RecallMetrics(**values)
