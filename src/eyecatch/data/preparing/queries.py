"""Ways to get a query's result out of DuckDB without holding it in memory."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection as Database
from numpy.typing import NDArray

from eyecatch.data.storage import CHUNK_ROWS, open_rows, writing_array

__all__ = ["Database", "one_row", "spill", "stream"]


def one_row(db: Database, query: str) -> tuple[Any, ...]:
    """Return the row of a result that has one at most, or else `()`."""
    return next(iter(db.execute(query).fetchall()), ())


def stream(db: Database, query: str) -> pa.RecordBatchReader:
    """Return a result in batches. Read it to its end before the next query on `db`."""
    # `execute` would not keep to ORDER BY once insertion order is turned off; `sql` does.
    return db.sql(query).to_arrow_reader(CHUNK_ROWS)


def spill(db: Database, query: str, folder: Path) -> dict[str, NDArray[Any]]:
    """Store each column of a result, of numbers with no nulls, as `<name>.npy`, and map it."""
    folder.mkdir(exist_ok=True)
    batches = stream(db, query)
    paths = {name: folder / f"{name}.npy" for name in batches.schema.names}
    with ExitStack() as files:
        appends = [
            files.enter_context(writing_array(path, column.to_numpy().dtype))
            for path, column in zip(paths.values(), batches.schema.empty_table(), strict=True)
        ]
        for batch in batches:
            for append, column in zip(appends, batch, strict=True):
                append(column.to_numpy())
    return {name: np.asarray(open_rows(path)) for name, path in paths.items()}
