"""How sure a difference in AUC is, found by resampling users."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eyecatch.auc import Labels, Scores
from eyecatch.hashing import key_of, random_bits

BLOCKS = 256
RESAMPLES = 2000


def auc_difference(
    labels: Labels, users: NDArray[np.integer], one: Sequence[Scores], other: Sequence[Scores]
) -> tuple[float, float, float] | None:
    """Return `one`'s mean AUC less `other`'s, and its 95% interval, or `None` if undefined.

    A user's rows are alike, so they are drawn together. Each row of user 0, who is no one, stands
    alone. Users are dealt at random into blocks, and those are resampled: wins are then counted
    once for each pair of blocks, and a resample costs nothing that grows with the rows.
    """
    blocks = _deal(np.where(users != 0, users, -1 - np.arange(len(users))))
    count = int(blocks.max()) + 1
    if labels.all() or not labels.any() or count < 2:
        return None
    ours, theirs = (
        np.mean([_wins(labels, scores, blocks, count) for scores in side], axis=0)
        for side in (one, other)
    )
    positives, negatives = (
        np.bincount(blocks[rows], minlength=count) for rows in (labels, ~labels)
    )
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), drawn])
    pairs = (weights @ positives) * (weights @ negatives)
    differences = (weights @ (ours - theirs) * weights).sum(1)[pairs > 0] / pairs[pairs > 0]
    low, high = np.quantile(differences[1:], [0.025, 0.975])
    return float(differences[0]), float(low), float(high)


def _deal(users: NDArray[np.integer]) -> NDArray[np.intp]:
    _, places = np.unique(random_bits(key_of("blocks"), users), return_inverse=True)
    return places % BLOCKS


def _wins(labels: Labels, scores: Scores, blocks: NDArray[np.intp], count: int) -> Scores:
    """Return `[blocks, blocks]`: how often the first's positives beat the second's negatives."""
    if 2 * labels.sum() > len(labels):
        # The work grows with the positives, so the rarer class takes their place.
        return _wins(~labels, -scores, blocks, count).T
    order = np.argsort(scores)
    positives, negatives = order[labels[order]], order[~labels[order]]
    # For each negative, the first positive that is level with it, and the first that is above.
    firsts = [scores[positives].searchsorted(scores[negatives], side) for side in ("left", "right")]
    by_block = np.argsort(blocks[negatives], kind="stable")
    sizes = np.bincount(blocks[negatives], minlength=count)
    wins, homes = np.empty((count, count)), blocks[positives]
    for block, own in enumerate(np.split(by_block, sizes.cumsum()[:-1])):
        starts = np.concatenate([each[own] for each in firsts])
        beaten = np.bincount(starts, minlength=len(positives) + 1)[:-1].cumsum()
        wins[:, block] = np.bincount(homes, beaten, count) / 2
    return wins
