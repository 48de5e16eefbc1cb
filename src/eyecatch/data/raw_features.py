"""A catalogue's raw features: standardised, rounded to bf16 and memory-mapped."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

CHUNK_ROWS = 2048
FITTED_ITEMS = 8192


@dataclass(frozen=True)
class RawFeatures:
    """One modality's frozen features, by catalogue index."""

    bits: NDArray[np.int16]
    """`[items, width]`: bf16 values, for which NumPy has no type. Zeros where not `present`."""
    present: NDArray[np.bool_]
    """`[items]`."""

    @classmethod
    def open(cls, folder: Path) -> "RawFeatures":
        return cls(np.load(folder / "raw.npy", mmap_mode="c"), np.load(folder / "present.npy"))

    @property
    def width(self) -> int:
        return int(self.bits.shape[1])


def write_raw_features(
    folder: Path,
    read: Callable[[NDArray[np.int64]], NDArray[np.float32]],
    present: NDArray[np.bool_],
    trained: NDArray[np.bool_],
) -> None:
    """Store the features that `read` gives for present items, scaled by those of training."""
    folder.mkdir(parents=True)
    fitted = np.flatnonzero(present & trained if (present & trained).any() else present)
    sample = read(fitted[:: -(-len(fitted) // FITTED_ITEMS)])
    mean = sample.mean(axis=0)
    scale = 1 / (float((sample - mean).std()) or 1.0)
    bits = np.lib.format.open_memmap(folder / "raw.npy", "w+", np.int16, (len(present), len(mean)))
    indices = np.flatnonzero(present)
    for start in range(0, len(indices), CHUNK_ROWS):
        chunk = indices[start : start + CHUNK_ROWS]
        scaled = (read(chunk) - mean) * scale
        bits[chunk] = (scaled.view(np.int32) + 0x8000) >> 16
    np.save(folder / "present.npy", present)
