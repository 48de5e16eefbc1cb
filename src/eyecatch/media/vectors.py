"""Raw features that the user computed elsewhere, from a `.npz` or Parquet file."""

import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from eyecatch.errors import EyecatchError

CHUNK_ROWS = 512
NPZ_LAYOUT = "Write it with numpy.savez(path, ids=ids, vectors=vectors)."
PARQUET_LAYOUT = "Give it one column of ids, and one that holds a list of floats in each row."


@dataclass(frozen=True)
class Vectors:
    """One ready vector for each id."""

    ids: list[str]
    _values: NDArray[Any]

    @property
    def width(self) -> int:
        return int(self._values.shape[1])

    def read(self, indices: NDArray[np.int64] | slice) -> NDArray[np.float32]:
        """Return `[len(indices), width]` for these positions in `ids`."""
        return self._values[indices].astype(np.float32, copy=False)


def read_vectors(path: Path) -> Vectors:
    """Read and check a file of ready vectors. Memory holds one copy of them."""
    if not path.is_file():
        raise EyecatchError(
            f"the file of vectors {path} doesn't exist.", "Correct its path under [encoders]."
        )
    is_npz = path.suffix.lower() == ".npz"
    layout = NPZ_LAYOUT if is_npz else PARQUET_LAYOUT
    # A float64 beyond float32's range becomes infinite, and is reported as such.
    with np.errstate(over="ignore"):
        try:
            ids, values = _read_npz(path) if is_npz else _read_parquet(path)
        except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise EyecatchError(f"{path} can't be read: {error}", layout) from error
        if not values.size:
            raise EyecatchError(f"{path} holds no vectors.", layout)
        _check_ids(path, ids)
        _check_finite(path, ids, values)
    return Vectors(ids, values)


def _read_npz(path: Path) -> tuple[list[str], NDArray[Any]]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        ids, values = (_read_array(path, archive, name) for name in ("ids", "vectors"))
    if ids.ndim != 1 or ids.dtype.kind not in "iuUS":
        raise EyecatchError(
            f'{path}: "ids" is {ids.dtype} of shape {ids.shape}.',
            "Store one whole number or text for each item.",
        )
    if values.ndim != 2 or len(values) != len(ids) or values.dtype.kind not in "fiub":
        raise EyecatchError(
            f'{path}: "vectors" is {values.dtype} of shape {values.shape}, for {len(ids)} ids.',
            "Store one row of numbers for each id.",
        )
    return [i.decode() if isinstance(i, bytes) else str(i) for i in ids.tolist()], values


def _read_array(path: Path, archive: "np.lib.npyio.NpzFile[Any]", name: str) -> NDArray[Any]:
    if name not in archive:
        raise EyecatchError(
            f'{path} has no array "{name}", only: {", ".join(archive)}.', NPZ_LAYOUT
        )
    try:
        return archive[name]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise EyecatchError(
            f'{path}: "{name}" holds pickled Python objects, which are unsafe to load.',
            "Save ids as numpy.array(ids, dtype=str), and vectors as rows of equal width.",
        ) from None


def _read_parquet(path: Path) -> tuple[list[str], NDArray[Any]]:
    # By default, Arrow would hold a whole row group's bytes beside the decoded vectors.
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        id_column, vector_column = _choose_columns(path, file.schema_arrow)
        ids = file.read([id_column]).column(0).cast(pa.string()).fill_null("").to_pylist()
        values = np.empty((len(ids), 0), np.float32)
        start = 0
        for batch in file.iter_batches(CHUNK_ROWS, columns=[vector_column]):
            lists = batch.column(0)
            widths = lists.value_lengths().fill_null(0).to_numpy()
            if start == 0:
                values = np.empty((len(ids), widths[0]), np.float32)
            if (ragged := widths != values.shape[1]).any():
                row = int(ragged.argmax())
                raise EyecatchError(
                    f'{path}: the vector of "{ids[start + row]}" has {widths[row]} values, '
                    f'but that of "{ids[0]}" has {values.shape[1]}.',
                    "Give all vectors one width, and leave out the items that have none.",
                )
            flat = lists.flatten().to_numpy(zero_copy_only=False)
            values[start : start + len(lists)] = flat.reshape(len(lists), values.shape[1])
            start += len(lists)
    return ids, values


def _choose_columns(path: Path, schema: pa.Schema) -> tuple[str, str]:
    vectors = [field.name for field in schema if _is_vector(field.type)]
    # pandas stores its unnamed index as a column.
    ids = [f.name for f in schema if _is_id(f.type) and not f.name.startswith("__index_level_")]
    if "id" in ids:
        ids = ["id"]
    if len(ids) != 1 or len(vectors) != 1:
        columns = ", ".join(f"{field.name} ({field.type})" for field in schema)
        raise EyecatchError(
            f"{path}: can't tell the ids and the vectors among its columns: {columns}.",
            f'{PARQUET_LAYOUT} Ids are text or whole numbers; among several, name theirs "id".',
        )
    return ids[0], vectors[0]


def _is_id(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_id(kind.value_type)
    return pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_vector(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and bool(
        pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)
    )


def _check_ids(path: Path, ids: list[str]) -> None:
    counts = Counter(ids)
    if "" in counts:
        raise EyecatchError(f"{path}: row {ids.index('') + 1} has no id.", "Give each row an id.")
    [(commonest, count)] = counts.most_common(1)
    if count > 1:
        raise EyecatchError(f'{path}: the id "{commonest}" appears {count} times.', "Keep one.")


def _check_finite(path: Path, ids: list[str], values: NDArray[Any]) -> None:
    for start in range(0, len(ids), CHUNK_ROWS):
        chunk = values[start : start + CHUNK_ROWS].astype(np.float32, copy=False)
        finite = np.isfinite(chunk).all(axis=1)
        if not finite.all():
            raise EyecatchError(
                f'{path}: the vector of "{ids[start + int(finite.argmin())]}" holds a value '
                "that is missing or not finite.",
                "Mend it, or leave that item out.",
            )
