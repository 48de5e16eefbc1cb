"""A catalogue's raw features: scaled, rounded to bf16 and memory-mapped."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.storage import open_rows, writing_array

Floats = NDArray[np.float32]

CHUNK_ROWS = 2048
FITTED_ITEMS = 8192
LEVELLED_DIRECTIONS = 256
VARIANCE_FLOOR = 0.05


@dataclass(frozen=True)
class RawFeatures:
    """One modality's frozen features, by catalogue index."""

    bits: NDArray[np.int16]
    """`[items, width]`: bf16 values, for which NumPy has no type. Zeros where not `present`."""
    present: NDArray[np.bool_]
    """`[items]`."""

    @classmethod
    def open(cls, folder: Path) -> "RawFeatures":
        return cls(open_rows(folder / "raw.npy"), np.load(folder / "present.npy"))

    @property
    def width(self) -> int:
        return int(self.bits.shape[1])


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


def write_raw_features(
    folder: Path,
    read: Callable[[NDArray[np.int64]], Floats],
    present: NDArray[np.bool_],
    trained: NDArray[np.bool_],
) -> None:
    """Store the features that `read` gives for present items, scaled by those of training."""
    folder.mkdir(parents=True)
    fitted = np.flatnonzero(present & trained if (present & trained).any() else present)
    scaling = Scaling.fit(read(fitted[:: -(-len(fitted) // FITTED_ITEMS)]))
    for name, array in (scaling._asdict() | {"present": present}).items():
        np.save(folder / f"{name}.npy", array)
    with writing_array(folder / "raw.npy", np.int16, len(scaling.mean)) as append:
        for start in range(0, len(present), CHUNK_ROWS):
            has = present[start : start + CHUNK_ROWS]
            bits = np.zeros((len(has), len(scaling.mean)), np.int16)
            if has.any():
                scaled = scaling.apply(read(start + np.flatnonzero(has)))
                bits[has] = (scaled.view(np.int32) + 0x8000) >> 16
            append(bits)
