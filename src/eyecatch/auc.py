"""The area under the ROC curve, for models' scores and for single features alike."""

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.bool_]
Scores = NDArray[np.float64]


def auc(labels: Labels, scores: Scores, groups: NDArray[np.integer] | None = None) -> float | None:
    """Return the chance that a positive outscores a negative of its group. Ties count half.

    Groups are averaged by their numbers of rows.
    """
    if not len(labels):
        return None
    order = np.argsort(scores)
    if groups is None:
        new_group = np.arange(len(labels)) == 0
    else:
        order = order[np.argsort(groups[order], kind="stable")]
        new_group = np.diff(groups[order], prepend=-1) != 0
    labels, scores = labels[order], scores[order]
    ties = np.flatnonzero(new_group | (scores != np.roll(scores, 1)))
    tie_sizes = np.diff(ties, append=len(labels))
    ranks = (ties + (tie_sizes - 1) / 2).repeat(tie_sizes)
    starts = np.flatnonzero(new_group)
    sizes = np.diff(starts, append=len(labels))
    positives = np.add.reduceat(labels, starts, dtype=np.float64)
    # A positive's rank in its group, less the positives below it, is the negatives that it beats.
    wins = np.add.reduceat(ranks * labels, starts) - positives * (starts + (positives - 1) / 2)
    pairs = positives * (sizes - positives)
    if not (mixed := pairs > 0).any():
        return None
    return float(np.average(wins[mixed] / pairs[mixed], weights=sizes[mixed]))
