"""Handing scored rows back, as a table or as a file."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet
from pydantic import BaseModel

from eyecatch.data import Coverage
from eyecatch.errors import EyecatchError
from eyecatch.scoring.metrics import Scores
from eyecatch.workspace import replacing

SEPARATORS = {".csv": ",", ".tsv": "\t"}


class Written(BaseModel):
    """A file of scores, and how much of its rows the model knew."""

    path: Path
    rows: int
    coverage: dict[str, Coverage]


def check_output(out: Path, source: object) -> None:
    """Refuse, before any work is done, a file that couldn't or shouldn't be written."""
    if out.suffix.lower() not in (*SEPARATORS, ".parquet") or out.is_dir():
        raise EyecatchError(
            f"{out} names no file that scores can be written to.",
            "End its name in .csv, .tsv or .parquet.",
        )
    if not out.parent.is_dir():
        raise EyecatchError(f"there is no folder {out.parent}.", "Create it, or write elsewhere.")
    for path in source if isinstance(source, list | tuple) else [source]:
        if isinstance(path, str | os.PathLike) and Path(path).resolve() == out.resolve():
            raise EyecatchError(f"{out} is the file being scored.", "Write to another one.")


def with_scores(rows: pa.RecordBatchReader, scores: Scores, column: str) -> pa.RecordBatchReader:
    """Add a last column to a stream of rows."""
    if column in rows.schema.names:
        raise EyecatchError(
            f'the rows already have a column "{column}".',
            "Name the new one differently, with --column.",
        )

    def scored() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in rows:
            yield batch.append_column(column, pa.array(scores[start : start + len(batch)]))
            start += len(batch)

    schema = rows.schema.append(pa.field(column, pa.float64()))
    return pa.RecordBatchReader.from_batches(schema, scored())


def write_rows(rows: pa.RecordBatchReader, out: Path) -> None:
    """Write a file, whole or not at all, in the format that its name says."""
    separator = SEPARATORS.get(out.suffix.lower())
    nested = [field.name for field in rows.schema if pa.types.is_nested(field.type)]
    if separator and nested:
        raise EyecatchError(
            f'the column "{nested[0]}" holds lists or records, which {out.name} can\'t.',
            "Write a .parquet file.",
        )
    with replacing(out) as draft, draft.open("wb") as file:
        if separator:
            options = csv.WriteOptions(delimiter=separator)
            writer = csv.CSVWriter(file, rows.schema, write_options=options)
        else:
            writer = parquet.ParquetWriter(file, rows.schema)
        with writer:
            for batch in rows:
                writer.write_batch(batch)
