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
from eyecatch.data.storage import link_folder, open_rows, padded, writing_array

Bits = NDArray[np.int16]
"""bf16 values, for which NumPy has no type."""
Reader = Callable[[NDArray[np.int64]], Floats]
"""From catalogue indices to `[items, width]`, as an encoder gave them."""

CHUNK_ROWS = 2048
FITTED_ITEMS = 8192
BF16_STEP = 2.0**-7
# Items are stored by their remainder of this, so a rank reads whole stretches and maps no page
# of another's, for any number of ranks that divides it.
LANES = 48


class Part(NamedTuple):
    """Some items' raw features, in files that never change and that versions share."""

    items: NDArray[np.int32]
    """`[rows]`: catalogue indices."""
    bits: Bits
    """`[rows, width]`."""

    @classmethod
    def open(cls, folder: Path) -> "Part":
        return cls(open_rows(folder / "items.npy"), open_rows(folder / "raw.npy"))


def part_folders(folder: Path) -> list[Path]:
    """List the parts in a folder of raw features, oldest first."""
    return sorted(folder.glob("part-*"))


@dataclass(frozen=True)
class RawFeatures:
    """One modality's frozen features. A machine's share of a dataset has only some of them."""

    parts: list[Part]
    """Oldest first. Where several have an item, the newest counts."""
    present: NDArray[np.bool_]
    """`[items]`: whether each has raw features, here or on another machine."""

    @classmethod
    def open(cls, folder: Path) -> "RawFeatures":
        parts = [Part.open(part) for part in part_folders(folder)]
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

    def count_bytes(self) -> tuple[int, int]:
        """Return the size of the features that are here, and of those on all machines."""
        each = self.width * self.parts[0].bits.itemsize
        return each * int((self._places >= 0).sum()), each * int(self.present.sum())

    @cached_property
    def _places(self) -> NDArray[np.int64]:
        return self.places()


def write_raw_features(
    folder: Path, read: Reader, present: NDArray[np.bool_], trained: NDArray[np.bool_]
) -> None:
    """Store the features that `read` gives for present items, scaled by those of training."""
    fitted = np.flatnonzero(present & trained if (present & trained).any() else present)
    scaling = Scaling.fit(read(fitted[:: -(-len(fitted) // FITTED_ITEMS)]))
    _start(folder, scaling, present)
    items = np.flatnonzero(present)
    _add_part(folder, items, lambda each: _to_bf16(scaling.apply(read(each))), len(scaling.mean))


def extend_raw_features(
    folder: Path, read: Reader, changed: NDArray[np.bool_], earlier: Path
) -> None:
    """Store the features of the folder `earlier`, with what `read` gives for changed items."""
    scaling, old = Scaling.open(earlier), RawFeatures.open(earlier)
    _start(folder, scaling, changed | padded(old.present, len(changed)))
    items, kept = np.flatnonzero(changed), len(old.parts)
    # Each part is then at least twice the next, so there are few, and few rows are ever rewritten.
    while kept and len(old.parts[kept - 1].items) < 2 * len(items):
        kept -= 1
        items = np.union1d(items, old.parts[kept].items)
    for part in part_folders(earlier)[:kept]:
        link_folder(part, folder / part.name)

    def newest(each: NDArray[np.int64]) -> Bits:
        bits, new = np.empty((len(each), old.width), np.int16), changed[each]
        bits[new], bits[~new] = _to_bf16(scaling.apply(read(each[new]))), old.read(each[~new])
        return bits

    if len(items):
        _add_part(folder, items, newest, old.width)


def find_unchanged(read: Reader, given: NDArray[np.bool_], earlier: Path) -> NDArray[np.bool_]:
    """Tell for which given items the folder `earlier` has what `read` gives, but for rounding."""
    scaling, old = Scaling.open(earlier), RawFeatures.open(earlier)
    unchanged: NDArray[np.bool_] = given & padded(old.present, len(given))
    items = np.flatnonzero(unchanged)
    for start in range(0, len(items), CHUNK_ROWS):
        each = items[start : start + CHUNK_ROWS]
        stored = _from_bf16(old.read(each))
        close = np.isclose(scaling.apply(read(each)), stored, BF16_STEP, BF16_STEP**2)
        unchanged[each] = close.all(axis=1)
    return unchanged


def write_part(
    folder: Path, items: NDArray[np.integer], read: Callable[[NDArray[np.int64]], Bits], width: int
) -> None:
    """Store what `read` gives for each position in `items`, a chunk at a time."""
    folder.mkdir()
    order = np.argsort(items % LANES, kind="stable")
    np.save(folder / "items.npy", items[order].astype(np.int32))
    with writing_array(folder / "raw.npy", np.int16, width) as append:
        for start in range(0, len(order), CHUNK_ROWS):
            append(read(order[start : start + CHUNK_ROWS]))


def _start(folder: Path, scaling: Scaling, present: NDArray[np.bool_]) -> None:
    folder.mkdir(parents=True)
    scaling.save(folder)
    np.save(folder / "present.npy", present)


def _add_part(
    folder: Path, items: NDArray[np.int64], read: Callable[[NDArray[np.int64]], Bits], width: int
) -> None:
    draft = folder / "draft"
    write_part(draft, items, lambda places: read(items[places]), width)
    draft.rename(folder / f"part-{len(part_folders(folder)):02}-{fingerprint(draft)}")


def as_stored(features: Floats, folder: Path) -> Floats:
    """Scale and round an encoder's output just as that of the items in `folder` was."""
    return _from_bf16(_to_bf16(Scaling.open(folder).apply(features)))


def write_no_features(folder: Path, like: Path) -> None:
    """Store all that the folder `like` says of its features, but the features themselves."""
    features = RawFeatures.open(like)
    _start(folder, Scaling.open(like), features.present)
    _add_part(folder, np.zeros(0, np.int64), features.read, features.width)


def _from_bf16(bits: Bits) -> Floats:
    return (bits.astype(np.int32) << 16).view(np.float32)


def _to_bf16(values: Floats) -> Bits:
    return ((values.view(np.int32) + 0x8000) >> 16).astype(np.int16)
