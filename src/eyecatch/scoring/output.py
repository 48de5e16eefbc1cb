"""Handing scored rows back, as a table or as a file."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv, parquet
from pydantic import BaseModel

from eyecatch.auc import Scores
from eyecatch.data import Coverage
from eyecatch.data.reading import find_files
from eyecatch.errors import EyecatchError
from eyecatch.workspace import beside, replacing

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
    given = source if isinstance(source, list | tuple) else [source]
    patterns = [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]
    patterns = [each for each in patterns if not Path(each).is_dir()]
    if patterns and out.exists() and any(map(out.samefile, find_files(patterns, Path()))):
        raise EyecatchError(f"{out} is the file being scored.", "Write to another one.")


def with_scores(rows: pa.RecordBatchReader, scores: Scores, column: str) -> pa.RecordBatchReader:
    """Add a last column to a stream of rows."""
    return with_columns(rows, [(column, pa.array(scores, pa.float64()))])


def with_columns(
    rows: pa.RecordBatchReader, columns: Sequence[tuple[str, pa.Array]]
) -> pa.RecordBatchReader:
    """Add several, each with its name."""
    schema = rows.schema
    for name, values in columns:
        if name in schema.names:
            raise EyecatchError(
                f'the rows already have a column "{name}".',
                "Rename it, or name the scores differently with --column.",
            )
        schema = schema.append(pa.field(name, values.type))

    def scored() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in rows:
            added = [values[start : start + len(batch)] for _, values in columns]
            yield pa.record_batch([*batch.columns, *added], schema=schema)
            start += len(batch)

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
    with beside(out) as scratch, replacing(out, scratch) as draft, draft.open("wb") as file:
        if separator:
            _write_text(rows, file, separator)
        else:
            with parquet.ParquetWriter(file, rows.schema) as writer:
                for batch in rows:
                    writer.write_batch(batch)


def _write_text(rows: pa.RecordBatchReader, file: BinaryIO, separator: str) -> None:
    """Arrow quotes all text or none, so it is asked to only where some cell needs that."""
    header = pa.record_batch([[name] for name in rows.schema.names], rows.schema.names)
    for batch in chain([header], rows):
        texts = (
            column.cast(pa.string()) for column in batch if not pa.types.is_primitive(column.type)
        )
        awkward = any(
            pc.any(pc.match_substring_regex(text, f'[{separator}"\r\n]')).as_py() for text in texts
        )
        style = "needed" if awkward else "none"
        options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=style)
        csv.write_csv(batch, file, options)
