"""Taking the splits that a spec doesn't give out of its training examples."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.labelled.spec import ExamplesSpec
from eyecatch.data.split import SPLITS
from eyecatch.errors import EyecatchError
from eyecatch.hashing import key_of


def draw_splits(
    keys: Sequence[str],
    strata: NDArray[np.integer],
    spec: ExamplesSpec,
    given: Collection[str],
    noun: str,
) -> NDArray[np.int8]:
    """Return a position in `SPLITS` for each of the distinct `keys`, whatever their order.

    Each stratum is divided in the spec's shares, and keeps at least one key for training.
    """
    order = np.lexsort((np.array([key_of("split", key) for key in keys], np.uint64), strata))
    splits = np.zeros(len(keys), np.int8)
    shares = {"test": spec.test_share, "valid": spec.valid_share}
    wanted = {SPLITS.index(name): share for name, share in shares.items() if name not in given}
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        taken = 0
        for split, share in wanted.items():
            end = min(taken + max(round(len(members) * share), 1), len(members) - 1)
            splits[members[taken:end]], taken = split, end
    for split in wanted.keys() - set(splits.tolist()):
        raise EyecatchError(
            f"there are too few distinct {noun} to spare any for {SPLITS[split]}: {len(keys):,}.",
            "Add more, or give path as a table of train, valid and test.",
        )
    return splits
