"""A catalogue's raw features: scaled, rounded to bf16 and memory-mapped."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.fingerprints import fingerprint
from eyecatch.data.scaling import Floats, Scaling
from eyecatch.data.storage import open_rows, writing_array

Bits = NDArray[np.int16]
"""bf16 values, for which NumPy has no type."""

CHUNK_ROWS = 2048
FITTED_ITEMS = 8192
# Items are stored by their remainder of this, so a rank reads whole stretches and maps no page
# of another's, for any number of ranks that divides it.
LANES = 48


class Part(NamedTuple):
    """Some items' raw features, in files that never change and that versions share."""

    items: NDArray[np.int32]
    """`[rows]`: catalogue indices."""
    bits: Bits
    """`[rows, width]`."""


@dataclass(frozen=True)
class RawFeatures:
    """One modality's frozen features. A machine's share of a dataset has only some of them."""

    parts: list[Part]
    """Oldest first. Where several have an item, the newest counts."""
    present: NDArray[np.bool_]
    """`[items]`: whether each has raw features, here or on another machine."""

    @classmethod
    def open(cls, folder: Path) -> "RawFeatures":
        parts = [
            Part(open_rows(part / "items.npy"), open_rows(part / "raw.npy"))
            for part in sorted(folder.glob("part-*"))
        ]
        return cls(parts, open_rows(folder / "present.npy"))

    @property
    def width(self) -> int:
        return int(self.parts[0].bits.shape[1])

    def places(self, rank: int = 0, ranks: int = 1) -> NDArray[np.int64]:
        """Find the items `rank::ranks` in the parts, laid end to end. -1 is for one in none."""
        places, start = np.full(len(self.present[rank::ranks]), -1), 0
        for items, _ in self.parts:
            owned = np.flatnonzero(items % ranks == rank)
            places[items[owned] // ranks] = start + owned
            start += len(items)
        return places

    def read(self, items: NDArray[np.integer]) -> Bits:
        """Return `[items, width]`, with zeros for an item that has none here."""
        bits, places = np.zeros((len(items), self.width), np.int16), self._places[items]
        for part in self.parts:
            here = (places >= 0) & (places < len(part.items))
            bits[here] = part.bits[places[here]]
            places -= len(part.items)
        return bits

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        return self.places()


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
    scaling.save(folder)
    np.save(folder / "present.npy", present)
    write_part(
        draft := folder / "draft",
        np.flatnonzero(present),
        lambda items: _round_to_bf16(scaling.apply(read(items))),
        len(scaling.mean),
    )
    draft.rename(folder / f"part-00-{fingerprint(draft)}")


def write_part(
    folder: Path, items: NDArray[np.int64], read: Callable[[NDArray[np.int64]], Bits], width: int
) -> None:
    """Store what `read` gives for `items`, a chunk at a time."""
    folder.mkdir()
    items = items[np.argsort(items % LANES, kind="stable")]
    np.save(folder / "items.npy", items.astype(np.int32))
    with writing_array(folder / "raw.npy", np.int16, width) as append:
        for start in range(0, len(items), CHUNK_ROWS):
            append(read(items[start : start + CHUNK_ROWS]))


def _round_to_bf16(values: Floats) -> Bits:
    return ((values.view(np.int32) + 0x8000) >> 16).astype(np.int16)
