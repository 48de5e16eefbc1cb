"""Tables that know their own types: Parquet files and data frames."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from eyecatch.data.reading.database import path_literal
from eyecatch.data.reading.layout import Layout
from eyecatch.data.reading.part import BATCH_ROWS, Part, unreadable
from eyecatch.errors import EyecatchError


class Parquet(Part):
    """A Parquet file."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.name, self.layout = path, path.name, layout
        try:
            self.headers = self.schema().names
        except (pa.ArrowException, OSError) as error:
            raise unreadable(self.name, error) from None

    def schema(self) -> pa.Schema:
        return pq.read_schema(self.path).remove_metadata()

    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        try:
            db.execute(f"""
                CREATE OR REPLACE TEMP TABLE staged AS
                SELECT {", ".join(f"#{at + 1} AS c{at}" for at in picks)}
                FROM read_parquet({path_literal(self.path)}, hive_partitioning = false)
            """)
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            raise unreadable(self.name, error) from None

    def batches(self, db: duckdb.DuckDBPyConnection) -> Iterator[pa.RecordBatch]:
        try:
            with pq.ParquetFile(self.path, pre_buffer=False) as file:
                yield from file.iter_batches(BATCH_ROWS)
        except (pa.ArrowException, OSError) as error:
            raise unreadable(self.name, error) from None


class Frame(Part):
    """A pandas, Polars or Arrow table."""

    def __init__(self, frame: Any, layout: Layout) -> None:
        self.name, self.layout = "the table", layout
        if hasattr(frame, "iloc") and hasattr(frame, "columns"):
            self.table = _from_pandas(frame)
        elif hasattr(frame, "shape") and hasattr(frame, "columns"):
            self.table = pa.table(frame)
        else:
            raise EyecatchError(
                f"a {type(frame).__name__} is not a table.",
                "Give a path, a list of paths, or a pandas, Polars or Arrow table.",
            )
        self.headers = self.table.column_names

    def schema(self) -> pa.Schema:
        return self.table.schema.remove_metadata()

    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        columns = {f"c{at}": self.table.column(at) for at in picks}
        for name, column in columns.items():
            # DuckDB has neither type.
            if pa.types.is_float16(column.type) or pa.types.is_decimal256(column.type):
                columns[name] = column.cast(pa.float64())
        db.register("frame", pa.table(columns))
        db.execute("CREATE OR REPLACE TEMP TABLE staged AS FROM frame")
        db.unregister("frame")

    def batches(self, db: duckdb.DuckDBPyConnection) -> Iterator[pa.RecordBatch]:
        yield from self.table.to_batches(BATCH_ROWS)


def _from_pandas(frame: Any) -> pa.Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    arrays = []
    for _, series in frame.items():
        try:
            arrays.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            # Mixed numbers and text, or integers beyond 64 bits.
            texts = [str(value) for value in series]
            arrays.append(pa.array(texts, pa.string(), mask=series.isna().to_numpy()))
    return pa.table(arrays, names=list(map(str, frame.columns)))
