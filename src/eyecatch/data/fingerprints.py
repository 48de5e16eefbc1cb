"""A hash of what a folder holds, which is the same wherever and whenever it was written."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa

from eyecatch.data.storage import open_table

PARTS = "part-*"
"""Folders that have their own fingerprint in their name, and so are never read for it again."""


def fingerprint(folder: Path) -> str:
    """Hash the names and the contents of all that is in `folder`."""
    paths = sorted(path for path in folder.rglob("*") if not path.parent.match(PARTS))
    with ThreadPoolExecutor() as pool:
        digests = pool.map(_digest, paths)
        return fingerprint_of(*(path.relative_to(folder).as_posix() for path in paths), *digests)


def fingerprint_of(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:32]


def _digest(path: Path) -> str:
    if path.is_dir():
        return ""
    if path.suffix == ".arrow":
        table = open_table(path)
        return fingerprint_of(*table.column_names, *map(_digest_column, table.columns))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest_column(column: pa.ChunkedArray) -> str:
    """Equal columns may have been written in different batches. No stored text is empty."""
    lengths, values = hashlib.sha256(), hashlib.sha256()
    for chunk in column.chunks:
        if column.type == pa.string():
            _, offsets, text = chunk.buffers()
            ends = np.frombuffer(offsets, np.int32, len(chunk) + 1)
            lengths.update(np.diff(ends).data)
            values.update(text[ends[0] : ends[-1]])
        else:
            values.update(np.asarray(chunk).data)
    return fingerprint_of(lengths.hexdigest(), values.hexdigest())
