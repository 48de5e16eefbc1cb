"""An embedding's principal components, and its points' nearest neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

COMPONENTS = 3
# Subspace iteration (Halko et al. 2011) costs a few passes, however wide the vectors are.
SUBSPACE, PASSES = 16, 6
WIDEST_EXACT = 512


@dataclass(frozen=True)
class Projection:
    """Vectors `[points, dim]`. A value that isn't finite counts as 0."""

    given: NDArray[np.float32]

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        finite: NDArray[np.float32] = np.nan_to_num(self.given, posinf=0, neginf=0)
        # One scale for all changes no angle, and keeps squares from overflowing.
        finite /= np.abs(finite).max(initial=0) or 1
        return finite

    @cached_property
    def components(self) -> tuple[NDArray[np.float32], list[float]]:
        """The points `[points, 3]`, and the share of the variance that each axis holds."""
        centred = self.vectors - self.vectors.sum(0) / max(len(self.vectors), 1)
        total, reduced = float(np.einsum("ij,ij->i", centred, centred).sum()), centred
        if centred.shape[1] > WIDEST_EXACT:
            basis = np.random.default_rng(0).standard_normal((centred.shape[1], SUBSPACE), "f4")
            for _ in range(PASSES):
                basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
            reduced = centred @ basis
        variances, axes = np.linalg.eigh(reduced.T @ reduced)
        variances, axes = variances[::-1][:COMPONENTS], axes[:, ::-1][:, :COMPONENTS]
        points, shares = np.zeros((len(centred), COMPONENTS), np.float32), np.zeros(COMPONENTS)
        points[:, : len(variances)] = reduced @ axes
        shares[: len(variances)] = variances.clip(min=0) / (total or 1)
        return points, shares.tolist()

    @cached_property
    def _lengths(self) -> NDArray[np.float32]:
        lengths: NDArray[np.float32] = np.linalg.norm(self.vectors, axis=1).clip(min=1e-15)
        return lengths

    def neighbours(self, point: int, count: int) -> dict[int, float]:
        """Return the points with the highest cosines to one, in all their dimensions."""
        cosines = self.vectors @ self.vectors[point] / (self._lengths * self._lengths[point])
        nearest = np.argsort(-cosines)[: count + 1].tolist()
        return {each: float(cosines[each]) for each in [n for n in nearest if n != point][:count]}
