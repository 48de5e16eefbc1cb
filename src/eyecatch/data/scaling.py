"""The scaling of raw features, which is fitted once and then holds for every later version."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LEVELLED_DIRECTIONS = 256
VARIANCE_FLOOR = 0.05


class Scaling(NamedTuple):
    """Standardises features, then takes the square root of their strongest directions' spread.

    An encoder spends most of its variance on a few directions, and a tower that is fed them as
    they are learns little of the rest. Levelling them fully would amplify noise instead.
    """

    mean: Floats
    scale: Floats
    directions: Floats
    """`[width, directions]`, orthonormal."""
    shrinks: Floats
    """The share that is taken off along each direction."""

    @classmethod
    def fit(cls, sample: Floats) -> "Scaling":
        mean, spread = sample.mean(axis=0, dtype=np.float64), sample.std(axis=0, dtype=np.float64)
        # A unit that hardly ever fires in the sample must not dwarf the others when it does.
        scale = 1 / np.hypot(spread, 0.1 * spread.mean() or 1.0)
        standard = ((sample - mean) * scale).astype(np.float32)
        variances, directions = _principal_directions(standard)
        variances += VARIANCE_FLOOR
        shrinks = 1 - (variances.min() / variances) ** 0.25
        scaling = cls(mean.astype(np.float32), scale.astype(np.float32), directions, shrinks)
        return scaling._replace(scale=scaling.scale / (scaling.apply(sample).std() or 1))

    @classmethod
    def open(cls, folder: Path) -> "Scaling":
        return cls(*(np.load(folder / f"{name}.npy") for name in cls._fields))

    def save(self, folder: Path) -> None:
        for name, array in self._asdict().items():
            np.save(folder / f"{name}.npy", array)

    def apply(self, features: Floats) -> Floats:
        standard = (features - self.mean) * self.scale
        return standard - (standard @ self.directions * self.shrinks) @ self.directions.T


def _principal_directions(centred: Floats) -> tuple[Floats, Floats]:
    """Return the largest variances and their directions (Halko et al. 2011)."""
    rows, width = centred.shape
    # Directions found among few items are mostly chance, and wouldn't hold for new ones.
    count = min(LEVELLED_DIRECTIONS, width, max(rows // 4, 1))
    basis = np.random.default_rng(0).standard_normal((width, count), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    projected = centred @ basis
    variances, rotation = np.linalg.eigh(projected.T @ projected / rows)
    return variances, basis @ rotation
