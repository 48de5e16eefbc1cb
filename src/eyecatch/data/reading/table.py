"""Reading a source into a typed table, and streaming its rows as they were."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import duckdb
import pyarrow as pa

from eyecatch.data.reading.cells import Cells, Column
from eyecatch.data.reading.layout import LEFT_OUT, Layout, Precedent
from eyecatch.data.reading.margins import shape
from eyecatch.data.reading.part import Part, fold
from eyecatch.data.reading.roles import check_nulls, convert, sql_type
from eyecatch.data.reading.sources import Source, open_parts
from eyecatch.errors import EyecatchError, suggest
from eyecatch.progress import notify

WIDE = 100
"""Past this many columns, DuckDB takes longer to optimise their conversion than it saves."""


@dataclass(frozen=True)
class Loaded:
    """What `read_table` read. `absent` has the aliases of optional columns that no file had."""

    rows: int
    absent: set[str]
    name: str
    settled: dict[str, str]
    _parts: list[Part]
    _starts: list[int]

    def place(self, row: int) -> str:
        """Say where a row is, such as `clicks.csv, line 1042`. It rereads the file to find out."""
        at = bisect_right(self._starts, row) - 1
        return self._parts[at].place(row - self._starts[at])

    @property
    def files(self) -> list[tuple[str, int, int]]:
        """Each one's name, its first row, and the row after its last."""
        ends = [*self._starts[1:], self.rows]
        return list(zip((part.name for part in self._parts), self._starts, ends, strict=True))


def read_table(
    db: duckdb.DuckDBPyConnection,
    table: str,
    source: Source,
    layout: Layout,
    columns: Sequence[Column],
    settled: Mapping[str, str] | None = None,
    *,
    may_be_empty: bool = False,
) -> Loaded:
    """Create `table`, with each row's position in the input as `row`, and a column per alias.

    Cells that read in two ways are read as earlier files `settled`, unless a row shows otherwise.
    """
    settled = dict(settled or {})
    with _ordered_cursor(db) as cursor:
        parts = open_parts(cursor, source, layout)
        name = parts[0].name + (f" and {len(parts) - 1} more" if len(parts) > 1 else "")
        positions = [_locate(part, columns) for part in parts]
        definitions = ["row BIGINT", *(f'"{c.alias}" {sql_type(c.role)}' for c in columns)]
        cursor.execute(f"CREATE OR REPLACE TABLE {table} ({', '.join(definitions)})")
        starts = [0]
        for part, found in zip(parts, positions, strict=True):
            starts.append(
                starts[-1] + _append(cursor, table, part, columns, found, starts[-1], settled)
            )
            _note_left_out(part, settled)
    rows = starts.pop()
    if not rows and not may_be_empty:
        raise EyecatchError(f"{name} has no rows.", "Give a table with at least one row.")
    absent = {c.alias for c in columns if not any(c in found for found in positions)}
    return Loaded(rows, absent, name, settled, parts, starts)


def _note_left_out(part: Part, settled: dict[str, str]) -> None:
    """Remember a first file's units and totals, and report a later one's."""
    if isinstance(part.layout, Precedent):
        for row in (*part.above, *part.below):
            notify(f"note: {part.name} has a row that is no data, and is left out: {row}")
    elif part.above or part.below:
        settled[LEFT_OUT] = json.dumps([part.above, list(map(shape, part.below))])


def _ordered_cursor(db: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """A connection with temporary tables of its own, in which a row's id is its position."""
    cursor = db.cursor()
    cursor.execute("SET SESSION preserve_insertion_order = true; SET enable_progress_bar = false")
    return cursor


def _locate(part: Part, columns: Sequence[Column]) -> dict[Column, int]:
    """Find the columns among the headers: exactly, or else apart from case and spacing."""
    positions = {}
    for column in columns:
        matches = [at for at, header in enumerate(part.headers) if header == column.name] or [
            at for at, header in enumerate(part.headers) if fold(header) == fold(column.name)
        ]
        if len(matches) > 1:
            raise EyecatchError(
                f'{part.name} has {len(matches)} columns named "{column.name}".',
                "Rename all but one of them.",
            )
        if matches:
            positions[column] = matches[0]
        elif column.required:
            fix = suggest(column.name, map(str.strip, part.headers))
            if any(header.strip().isdigit() for header in part.headers):
                fix += ' If the file has no header, name its "columns" in the spec.'
            raise EyecatchError(f'{part.name} has no column "{column.name}".', fix)
    return positions


def _append(
    db: duckdb.DuckDBPyConnection,
    table: str,
    part: Part,
    columns: Sequence[Column],
    positions: dict[Column, int],
    start: int,
    settled: dict[str, str],
) -> int:
    """Convert a part's rows, add them to `table`, and return their number."""
    part.stage(db, sorted(set(positions.values())) or [0])
    staged = db.table("staged")
    types = {name: kind.id for name, kind in zip(staged.columns, staged.types, strict=True)}
    found = {
        c: Cells(db, part, c, f"c{at}", types[f"c{at}"], settled) for c, at in positions.items()
    }
    values = {column: convert(cells) for column, cells in found.items()}
    selected = [f"rowid + {start}", *(values.get(column, "NULL") for column in columns)]
    if len(columns) > WIDE:
        db.execute("SET disabled_optimizers = 'in_clause,common_subexpressions'")
    db.execute(f"INSERT INTO {table} SELECT {', '.join(selected)} FROM staged")
    db.execute("RESET disabled_optimizers")
    counts = ["count(*)", *(f'count("{column.alias}")' for column in found)]
    [(rows, *filled)] = db.sql(
        f"SELECT {', '.join(counts)} FROM {table} WHERE row >= {start}"
    ).fetchall()
    for (column, cells), count in zip(found.items(), filled, strict=True):
        if count < rows:
            check_nulls(cells, values[column])
    db.execute("DROP TABLE staged")
    return int(rows)


def original_rows(
    db: duckdb.DuckDBPyConnection, source: Source, layout: Layout
) -> pa.RecordBatchReader:
    """Stream all the columns, unchanged, of the rows that `read_table` reads.

    Files are matched by column name. A column whose type differs between them becomes text.
    """
    cursor = _ordered_cursor(db)
    parts = open_parts(cursor, source, layout)
    fields: dict[tuple[str, int], pa.Field] = {}
    for part in parts:
        for key, field in zip(_keys(part), part.schema(), strict=True):
            fields[key] = _common_field(fields.get(key, field), field)
    schema = pa.schema(fields.values())

    def batches() -> Iterator[pa.RecordBatch]:
        with cursor:
            for part in parts:
                keys = _keys(part)
                for batch in part.batches(cursor):
                    held = dict(zip(keys, batch.columns, strict=True))
                    blank = pa.nulls(len(batch))
                    arrays = [held.get(key, blank).cast(f.type) for key, f in fields.items()]
                    yield pa.record_batch(arrays, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def first_rows(db: duckdb.DuckDBPyConnection, source: Source, layout: Layout) -> pa.Table:
    """Sample the first file's first `BATCH_ROWS` rows, unchanged, for a quick look."""
    with _ordered_cursor(db) as cursor:
        return open_parts(cursor, source, layout)[0].head(cursor)


def _keys(part: Part) -> list[tuple[str, int]]:
    """Name each column so that it matches across files, and repeated headers stay apart."""
    seen: Counter[str] = Counter()
    keys = []
    for name in map(fold, part.headers):
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys


def _common_field(first: pa.Field, other: pa.Field) -> pa.Field:
    kinds = {first.type, other.type} - {pa.null()} or {pa.null()}
    return pa.field(first.name, kinds.pop() if len(kinds) == 1 else pa.string())
