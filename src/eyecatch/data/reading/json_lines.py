"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa

from eyecatch.data.reading.database import literals, path_literal
from eyecatch.data.reading.layout import Layout
from eyecatch.data.reading.part import BATCH_ROWS, Part, is_gzipped, read_lines, unreadable
from eyecatch.errors import EyecatchError


class JsonLines(Part):
    """A file of JSON objects. A key that an object lacks is a blank cell."""

    def __init__(self, db: duckdb.DuckDBPyConnection, path: Path, layout: Layout) -> None:
        self.path, self.name, self.layout = path, path.name, layout
        self.objects = f"""read_ndjson_objects({path_literal(path)}, hive_partitioning = false,
            compression = '{"gzip" if is_gzipped(path) else "uncompressed"}')"""
        try:
            shapes = db.sql(f"SELECT DISTINCT json_structure(json) FROM {self.objects}").fetchall()
        except (duckdb.InvalidInputException, duckdb.IOException) as error:
            raise self._fault() or unreadable(self.name, error) from None
        _, first = next(self._lines())
        if not all(shape.startswith("{") for (shape,) in shapes):
            raise self._fault() or unreadable(self.name, ValueError("not JSON Lines"))
        self.kinds: dict[str, set[str]] = {key: set() for key in json.loads(first)}
        for (shape,) in sorted(shapes):
            for key, kind in json.loads(shape).items():
                self.kinds.setdefault(key, set()).add(kind if isinstance(kind, str) else "JSON")
        self.headers = list(self.kinds)

    def schema(self) -> pa.Schema:
        return pa.schema([(key, _arrow_type(kinds)) for key, kinds in self.kinds.items()])

    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        db.execute(f"CREATE OR REPLACE TEMP TABLE staged AS {self._select(picks)}")

    def batches(self, db: duckdb.DuckDBPyConnection) -> Iterator[pa.RecordBatch]:
        yield from db.sql(self._select(range(len(self.headers)))).to_arrow_reader(BATCH_ROWS)

    def place(self, row: int) -> str:
        return f"{self.name}, line {next(islice(self._lines(), row, None))[0]}"

    def _select(self, picks: Sequence[int]) -> str:
        keys = [self.headers[at] for at in picks]
        pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
        cells = ", ".join(f"cells[{n}] AS c{at}" for n, at in enumerate(picks, 1))
        return f"""SELECT {cells} FROM (
            SELECT json_extract_string(json, {literals(pointers)}) AS cells FROM {self.objects})"""

    def _lines(self) -> Iterator[tuple[int, str]]:
        return ((n, line) for n, line in enumerate(read_lines(self.path, None), 1) if line.strip())

    def _fault(self) -> EyecatchError | None:
        for number, line in self._lines():
            try:
                if isinstance(json.loads(line), dict):
                    continue
            except ValueError:
                pass
            return EyecatchError(
                f"{self.name}, line {number}: this is not a whole JSON object.",
                'Write one object on each line, such as {"user": "a", "item": "b"}.',
            )
        return None


def _arrow_type(kinds: set[str]) -> pa.DataType:
    kinds = kinds - {"NULL"}
    if kinds == {"BOOLEAN"}:
        return pa.bool_()
    return pa.string()
