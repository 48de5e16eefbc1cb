"""Sarwar et al., "Item-Based Collaborative Filtering Recommendation Algorithms", WWW 2001.

The biases and their shrinkage are those of Koren, "Factor in the Neighbors", 2010.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sparse_dot_topn import sp_matmul_topn

from eyecatch.errors import EyecatchError
from eyecatch.models.item_knn.settings import ItemKnnSettings

MOST_PAIRS = 500_000_000
BIAS_ROUNDS = 4
SLIVER = 5e-4

Values = NDArray[np.float32]


@dataclass(frozen=True)
class ItemKnn:
    """A profile is a sparse row over the catalogue: a user's ratings, or 1 for each click."""

    settings: ItemKnnSettings
    similar: csr_matrix
    """`[items, items]`: row `i` holds the cosines of the neighbours of item `i`."""
    baseline: Values
    """`[items]`: the rating that an average user gives each."""
    bounds: Values
    """The lowest and the highest rating, or nothing for clicks."""

    @classmethod
    def fit(
        cls, settings: ItemKnnSettings, profiles: csr_matrix, *, rated: bool, threads: int
    ) -> "ItemKnn":
        """Learn from `[users, items]`."""
        items, ratings = profiles.shape[1], profiles.data
        keep = min(settings.neighbours or items, items)
        if keep * items > MOST_PAIRS:
            raise EyecatchError(
                f"{keep:,} neighbours for each of {items:,} items are too many to hold.",
                f"Set neighbours to at most {MOST_PAIRS // items:,}.",
            )
        baseline = np.zeros(items, np.float32)
        if rated and settings.biases:
            baseline = _fit_baseline(profiles, settings.bias_shrinkage)
            profiles, _ = _residuals(profiles, baseline, settings.bias_shrinkage)
        bounds = np.array([ratings.min(), ratings.max()] if rated else [], np.float32)
        return cls(
            settings, _nearest(profiles, keep, settings.shrinkage, threads), baseline, bounds
        )

    @classmethod
    def from_arrays(cls, settings: ItemKnnSettings, arrays: Mapping[str, Any]) -> "ItemKnn":
        items = len(arrays["baseline"])
        similar = csr_matrix((arrays["cosines"], arrays["items"], arrays["offsets"]), (items,) * 2)
        return cls(settings, similar, arrays["baseline"], arrays["bounds"])

    def arrays(self) -> dict[str, NDArray[Any]]:
        similar = self.similar
        pairs = {"cosines": similar.data, "items": similar.indices, "offsets": similar.indptr}
        return pairs | {"baseline": self.baseline, "bounds": self.bounds}

    def grown(self, items: int) -> "ItemKnn":
        """Add items that nobody has met, as nobody has met index 0."""
        more, arrays = (0, items - len(self.baseline)), self.arrays()
        arrays["offsets"] = np.pad(arrays["offsets"], more, mode="edge")
        arrays["baseline"] = np.pad(self.baseline, more, constant_values=self.baseline[0])
        return self.from_arrays(self.settings, arrays)

    @property
    def rated(self) -> bool:
        return bool(len(self.bounds))

    def score(self, profiles: csr_matrix, who: NDArray[Any], items: NDArray[Any]) -> Values:
        """Return the score of each of `items`, for the row of `profiles` that `who` picks."""
        values, biases = self._centre(profiles)
        similar = self.similar[items]

        def weigh(matrix: csr_matrix) -> Any:
            return similar.multiply(matrix[who]) @ np.ones(similar.shape[1], np.float32)

        if not self.rated:
            return np.asarray(weigh(values))
        weights = weigh(_ones_at(profiles)) if self._over_rated else self._totals[items]
        return self._rating(self.baseline[items] + biases[who], weigh(values), weights)

    def score_all(self, profiles: csr_matrix) -> Values:
        """Return `[profiles, items]`."""
        values, biases = self._centre(profiles)
        sums: Values = (values @ self._reverse).toarray()
        if not self.rated:
            return sums
        weights = (
            (_ones_at(profiles) @ self._reverse).toarray() if self._over_rated else self._totals
        )
        return self._rating(self.baseline + biases[:, None], sums, weights)

    @property
    def _over_rated(self) -> bool:
        return self.settings.average_over == "rated"

    @cached_property
    def _reverse(self) -> csr_matrix:
        return self.similar.T.tocsr()

    @cached_property
    def _totals(self) -> Any:
        return self.similar @ np.ones(len(self.baseline), np.float32)

    def _centre(self, profiles: csr_matrix) -> tuple[csr_matrix, Values]:
        if self.rated and self.settings.biases:
            return _residuals(profiles, self.baseline, self.settings.bias_shrinkage)
        return profiles, np.zeros(profiles.shape[0], np.float32)

    def _rating(self, expected: Values, sums: Values, weights: Values) -> Values:
        ratings: Values = expected + _divide(sums, weights + self.settings.damping)
        if not self.settings.biases:
            # A rating is then a bare average, which is 0 where there is no evidence.
            return ratings
        # Those beyond the scale are squeezed into a sliver at its end, where they keep their order.
        within = ratings.clip(self.bounds[0] + SLIVER, self.bounds[1] - SLIVER)
        return np.asarray(within + np.tanh(ratings - within) * np.float32(SLIVER))


def _nearest(profiles: csr_matrix, keep: int, shrinkage: float, threads: int) -> csr_matrix:
    """Find each item's greatest positive cosines, one row of their matrix at a time."""
    squares = np.ones(profiles.shape[0], np.float32) @ _with(profiles, np.square(profiles.data))
    squares += shrinkage
    by_user = _with(profiles, profiles.data * _divide(1, np.sqrt(squares))[profiles.indices])
    # An item is among its own nearest, unless shrinkage has put it below all that are kept.
    found = sp_matmul_topn(by_user.T.tocsr(), by_user, keep + 1, 0, sort=True, n_threads=threads)
    found.data[found.indices == _rows_of(found)] = 0
    found.eliminate_zeros()
    found.data[found.indptr[1:][np.diff(found.indptr) > keep] - 1] = 0
    found.eliminate_zeros()
    found.sort_indices()
    return found


def _fit_baseline(profiles: csr_matrix, shrinkage: float) -> Values:
    """Fit items' and users' biases by turns, and return the mean plus the items'."""
    items, ratings, size = profiles.indices, profiles.data, profiles.shape[1]
    mean, users = ratings.mean(dtype=np.float64), _rows_of(profiles)
    counts, biases = np.bincount(items, minlength=size), np.zeros(profiles.shape[0], np.float32)
    for _ in range(BIAS_ROUNDS):
        sums = np.bincount(items, ratings - biases[users], size) - mean * counts
        baseline: Values = _divide(sums, counts + shrinkage) + np.float32(mean)
        _, biases = _residuals(profiles, baseline, shrinkage)
    return baseline


def _residuals(
    profiles: csr_matrix, baseline: Values, shrinkage: float
) -> tuple[csr_matrix, Values]:
    """Return what neither an item's baseline nor the user's bias explains, and those biases."""
    above, counts = profiles.data - baseline[profiles.indices], np.diff(profiles.indptr)
    biases = _divide(_with(profiles, above) @ np.ones(len(baseline)), counts + shrinkage)
    return _with(profiles, above - biases.repeat(counts)), biases


def _with(matrix: csr_matrix, values: Values) -> csr_matrix:
    return csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)


def _ones_at(matrix: csr_matrix) -> csr_matrix:
    return _with(matrix, np.ones_like(matrix.data))


def _rows_of(matrix: csr_matrix) -> NDArray[np.int32]:
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(np.diff(matrix.indptr))


def _divide(above: Any, below: Any) -> Values:
    """Divide, with 0 where `below` is."""
    quotient: Values = (above / np.where(below > 0, below, np.inf)).astype(np.float32)
    return quotient
