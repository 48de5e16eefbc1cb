"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa

from eyecatch.data.reading.database import literals, matches, path_literal
from eyecatch.data.reading.layout import Layout
from eyecatch.data.reading.part import Part, check_width, plain_text, read_lines, unreadable
from eyecatch.errors import EyecatchError

INTEGERS = {"BIGINT", "UBIGINT", "HUGEINT"}
ARROW_TYPES = {
    "BOOLEAN": pa.bool_(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.string(),
}


class JsonLines(Part):
    """A file of JSON objects. A key that an object lacks is a blank cell."""

    def __init__(self, db: duckdb.DuckDBPyConnection, path: Path, layout: Layout) -> None:
        self.path, self.name, self.layout = path, path.name, layout
        with self._objects(db) as objects:
            shapes = db.sql(f"SELECT DISTINCT json_structure(json) FROM {objects}").fetchall()
            if not all(shape.startswith("{") for (shape,) in shapes):
                raise self._fault("not all of it is objects")
            kinds: dict[str, set[str]] = {key: set() for key in json.loads(next(self._lines())[1])}
            for (shape,) in sorted(shapes):
                for key, kind in json.loads(shape).items():
                    kinds.setdefault(key, set()).add(str(kind))
            check_width(self.name, len(kinds))
            self.headers = list(kinds)
            choices = [_type_choice(f"c{at}", found) for at, found in enumerate(kinds.values())]
            texts = self._texts(objects, range(len(kinds)))
            [self.types] = db.sql(f"SELECT {', '.join(choices)} FROM ({texts}) LIMIT 1").fetchall()

    def schema(self) -> pa.Schema:
        return pa.schema(zip(self.headers, map(ARROW_TYPES.get, self.types), strict=True))

    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        values = ", ".join(f"c{at}::{self.types[at]} AS c{at}" for at in picks)
        with self._objects(db) as objects:
            texts = self._texts(objects, picks)
            db.execute(f"CREATE OR REPLACE TEMP TABLE staged AS SELECT {values} FROM ({texts})")

    def place(self, row: int) -> str:
        return f"{self.name}, line {next(islice(self._lines(), row, None))[0]}"

    @contextmanager
    def _objects(self, db: duckdb.DuckDBPyConnection) -> Iterator[str]:
        try:
            with plain_text(db, self.path, self.layout.encoding) as path:
                yield f"""read_ndjson_objects({path_literal(path)},
                    compression = 'uncompressed', hive_partitioning = false)"""
        except duckdb.InvalidInputException as error:
            raise self._fault(error) from None

    def _texts(self, objects: str, picks: Sequence[int]) -> str:
        keys = [self.headers[at] for at in picks]
        pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
        cells = ", ".join(f"cells[{n}] AS c{at}" for n, at in enumerate(picks, 1))
        return f"""SELECT {cells} FROM (
            SELECT json_extract_string(json, {literals(pointers)}) AS cells FROM {objects})"""

    def _lines(self) -> Iterator[tuple[int, str]]:
        lines = enumerate(read_lines(self.path, self.layout.encoding), 1)
        return ((number, line) for number, line in lines if line.strip())

    def _fault(self, reason: object) -> EyecatchError:
        for number, line in self._lines():
            with suppress(ValueError):
                if isinstance(json.loads(line), dict):
                    continue
            return EyecatchError(
                f"{self.name}, line {number}: this is not one whole JSON object.",
                'Write JSON Lines, with an object such as {"user": "a", "item": "b"} on each line.',
            )
        return unreadable(self.name, reason)


def _type_choice(text: str, kinds: set[str]) -> str:
    """SQL for the name of the type that holds all of a key's values without loss."""
    kinds = kinds - {"NULL"}
    if kinds == {"BOOLEAN"}:
        return "'BOOLEAN'"
    if not kinds or not kinds <= {*INTEGERS, "DOUBLE"}:
        return "'VARCHAR'"
    if kinds <= INTEGERS:
        return f"if(count(TRY_CAST({text} AS BIGINT)) = count({text}), 'BIGINT', 'VARCHAR')"
    too_long = matches(text, r"-?\d{16,}")
    return f"if(bool_or({too_long}), 'VARCHAR', 'DOUBLE')"
