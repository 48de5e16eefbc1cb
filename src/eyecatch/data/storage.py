"""Arrays and tables on disk: written as a stream, and read through a memory map."""

import copy
import math
import mmap
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from eyecatch.data.memory import machine_memory

CHUNK_ROWS = 1 << 17
PRELOADED_SHARE = 0.25

ViewT = TypeVar("ViewT")
Rows = NDArray[Any]
"""A structured array: fixed-width records with named fields."""


@contextmanager
def writing_array(
    path: Path, dtype: DTypeLike, *row_shape: int
) -> Iterator[Callable[[NDArray[Any]], object]]:
    """Lend a function that appends to a new `.npy` file, whose length isn't known beforehand."""
    dtype = np.dtype(dtype)
    header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {**header, "shape": (0, *row_shape)})
        start = file.tell()
        yield lambda part: file.write(np.ascontiguousarray(part, dtype).view(np.uint8).data)
        length = (file.tell() - start) // (dtype.itemsize * math.prod(row_shape))
        # NumPy pads a header so that a longer shape fits in its place.
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, {**header, "shape": (length, *row_shape)})


def write_rows(path: Path, dtype: DTypeLike, parts: Iterable[NDArray[Any]]) -> None:
    """Store `parts` end to end."""
    with writing_array(path, dtype) as append:
        for part in parts:
            append(part)


def open_array(path: Path) -> NDArray[Any]:
    """Map a small or middling array. It is copied on write, as `torch.from_numpy` requires."""
    return np.asarray(np.load(path, mmap_mode="c"))


def open_rows(path: Path) -> Rows:
    """Map an array that may be larger than memory, which only a read-only map may be."""
    rows: Rows = np.load(path, mmap_mode="r")
    return rows


def preload(array: NDArray[Any]) -> None:
    """Read through a mapped array that fits in memory: quicker than faulting it in at random."""
    if array.nbytes < PRELOADED_SHARE * machine_memory():
        array.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].sum()


def chunks(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Walk through a mapped array in pieces that are cheap to compute on."""
    for start in range(0, len(array), CHUNK_ROWS):
        yield np.asarray(array[start : start + CHUNK_ROWS])


def padded(array: NDArray[Any], length: int) -> NDArray[Any]:
    """Copy an array that an earlier version has by index, with zeros for the indices since."""
    grown = np.zeros(length, array.dtype)
    grown[: len(array)] = array
    return grown


def altered(view: ViewT, **parts: object) -> ViewT:
    """Copy a view of stored files, with some of its lazily read parts given instead."""
    changed = copy.copy(view)
    vars(changed).update(parts)
    return changed


def write_table(path: Path, batches: pa.RecordBatchReader, after: Path | None = None) -> None:
    """Store an Arrow file, the one format of text columns that needs no decoding.

    It starts with the rows of the file `after`.
    """
    with path.open("wb") as file, pa.ipc.new_file(file, batches.schema) as writer:
        if after:
            writer.write_table(open_table(after))
        for batch in batches:
            writer.write_batch(batch)


def open_table(path: Path) -> pa.Table:
    """Map what `write_table` stored."""
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def link(source: str, target: str) -> None:
    """Give a file that never changes a second name, or else a copy, as on another file system."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def link_folder(source: Path, target: Path) -> None:
    shutil.copytree(source, target, copy_function=link)
