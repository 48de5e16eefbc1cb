"""How good a matcher's rankings are, and a classifier's guesses."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from eyecatch.auc import Labels, Scores, auc
from eyecatch.scoring.metrics import log_loss


class MatchMetrics(BaseModel):
    """The measures of some labelled pairs. A tie with a wrong candidate counts as a loss."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    rows: int
    questions: int
    """Those that have an answer, which MAP and MRR are the means over."""
    map: float | None
    mrr: float | None
    auc: float | None
    """Over all rows, so it also tells how well one threshold would do for all questions."""
    logloss: float


class ClassMetrics(BaseModel):
    """The measures of some classified files."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    rows: int
    accuracy: float
    k: int
    top_k: float
    """The share of the files whose class is among the `k` likeliest."""
    balanced_accuracy: float
    """The mean of each class's own accuracy."""
    logloss: float


def measure_matches(labels: Labels, scores: Scores, questions: NDArray[np.integer]) -> MatchMetrics:
    """Measure probabilities. Rows with the same number in `questions` are ranked together."""
    order = np.lexsort((-scores, questions))
    precisions, reciprocals = [], []
    for rows in np.split(order, np.flatnonzero(np.diff(questions[order])) + 1):
        if len(answers := -scores[rows][labels[rows]]):
            ranks = np.searchsorted(-scores[rows], answers, side="right")
            found = np.searchsorted(answers, answers, side="right")
            precisions.append(np.mean(found / ranks))
            reciprocals.append(1 / (ranks[0] - found[0] + 1))
    return MatchMetrics(
        rows=len(labels),
        questions=len(precisions),
        map=float(np.mean(precisions)) if precisions else None,
        mrr=float(np.mean(reciprocals)) if precisions else None,
        auc=auc(labels, scores),
        logloss=log_loss(np.where(labels, scores, 1 - scores)),
    )


def measure_classes(labels: NDArray[np.int64], scores: Scores, k: int) -> ClassMetrics:
    """Measure probabilities `[files, classes]`."""
    guesses = likeliest(scores, k)
    right = guesses[:, 0] == labels
    sizes = np.bincount(labels)
    return ClassMetrics(
        rows=len(labels),
        accuracy=float(right.mean()),
        k=guesses.shape[1],
        top_k=float((guesses == labels[:, None]).any(1).mean()),
        balanced_accuracy=float((np.bincount(labels, right)[sizes > 0] / sizes[sizes > 0]).mean()),
        logloss=log_loss(scores[np.arange(len(labels)), labels]),
    )


def likeliest(scores: Scores, k: int) -> NDArray[np.intp]:
    """Return each file's `k` likeliest classes, best first."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :k]
