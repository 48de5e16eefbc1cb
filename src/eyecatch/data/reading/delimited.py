"""CSV, TSV and their relatives.

DuckDB reads a regular file. When it objects, the csv module goes through the file, and either
names the faulty line or reads what was merely untidy, such as mixed line ends.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile

import duckdb
import pyarrow as pa

from eyecatch.data.reading import dialect
from eyecatch.data.reading.database import literal, path_literal
from eyecatch.data.reading.dialect import MalformedError, Record
from eyecatch.data.reading.layout import Layout, Precedent
from eyecatch.data.reading.part import BATCH_ROWS, Part, fold, is_gzipped, open_bytes, read_lines
from eyecatch.errors import EyecatchError

HEAD_LINES = 100
BLOCK_BYTES = 2**20


class Delimited(Part):
    """A text file with one row a record, whose cells are all text."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.name, self.layout = path, path.name, layout
        head = list(islice(filter(str.strip, self._lines()), HEAD_LINES))
        self.separator = layout.separator or dialect.find_separator(head)
        records = list(islice(dialect.split(self._lines(), self.separator), HEAD_LINES))
        if not records:
            raise EyecatchError(f"{self.name} is empty.", "Give a file with at least one row.")
        header = dialect.find_header(records)
        if layout.columns and not _names(header.cells, layout.columns):
            self.headers, self.skip = list(layout.columns), 0
        else:
            self.headers, self.skip = header.cells, header.last_line

    def schema(self) -> pa.Schema:
        return pa.schema([(header, pa.string()) for header in self.headers])

    def batches(self, db: duckdb.DuckDBPyConnection) -> Iterator[pa.RecordBatch]:
        self.stage(db, range(len(self.headers)))
        yield from db.sql("FROM staged").to_arrow_reader(BATCH_ROWS)

    def place(self, row: int) -> str:
        record = next(islice(self._records(self.quoted), row, None))
        return f"{self.name}, line {record.line}"

    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        try:
            if not self._stage_quickly(db, picks):
                self._stage_carefully(db, picks)
        except MalformedError as error:
            raise EyecatchError(
                f"{self.name}, line {error.line}: {error.cause}", error.fix
            ) from None

    @cached_property
    def quoted(self) -> bool:
        """Whether quotes enclose cells, rather than being text."""
        if self.separator in dialect.ALWAYS_QUOTED:
            return True
        if not self._has_quotes():
            return False
        # The reading that gets further wins, or else the one that swallows no row.
        return self._reach(quoted=True) >= self._reach(quoted=False)

    def _has_quotes(self) -> bool:
        try:
            with open_bytes(self.path, self.layout.encoding) as stream:
                return any(b'"' in block for block in iter(lambda: stream.read(BLOCK_BYTES), b""))
        except (OSError, UnicodeError):
            return True  # The closer look that follows names the fault.

    def _reach(self, quoted: bool) -> tuple[bool, int]:
        try:
            return True, sum(1 for _ in self._checked_records(quoted))
        except MalformedError as error:
            return False, error.line

    def _lines(self) -> Iterator[str]:
        return read_lines(self.path, self.layout.encoding)

    def _records(self, quoted: bool, strict: bool = False) -> Iterator[Record]:
        lines = ("\n" if at < self.skip else line for at, line in enumerate(self._lines()))
        return dialect.split(lines, self.separator, quoted=quoted, strict=strict)

    def _checked_records(self, quoted: bool) -> Iterator[list[str]]:
        width = len(self.headers)
        for line, _, cells in self._records(quoted, strict=True):
            if len(cells) != width:
                reference = "the header has" if self.skip else '"columns" names'
                raise MalformedError(
                    line,
                    f"this row has {len(cells)} cell{'s' * (len(cells) > 1)}, "
                    f"but {reference} {width}.",
                    f"Mend or remove the line. A cell that holds {self.separator!r} needs quotes. "
                    'If that is not what separates cells, set "separator".',
                )
            yield cells

    def _stage_quickly(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> bool:
        columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(self.headers)))
        quote = literal('"' if self.quoted else "")
        try:
            with ExitStack() as stack:
                # With the default nullstr, DuckDB would overlook an extra, empty cell.
                db.execute(f"""
                    CREATE OR REPLACE TEMP TABLE staged AS
                    SELECT {", ".join(f"c{at}" for at in picks)} FROM read_csv(
                        {path_literal(self._as_plain_text(db, stack))}, columns = {{{columns}}},
                        delim = {literal(self.separator)}, quote = {quote}, escape = {quote},
                        skip = {self.skip}, header = false, auto_detect = false, nullstr = chr(0),
                        strict_mode = true, compression = 'none', hive_partitioning = false)
                """)
        except (duckdb.InvalidInputException, duckdb.BinderException, OSError, UnicodeError):
            return False
        # DuckDB counts skipped lines in its own way, and keeps rows that have nothing in them.
        first = next(self._records(self.quoted), None)
        found = db.sql("FROM staged LIMIT 1").fetchall()
        if not first or not found or len(first.cells) != len(self.headers):
            return False
        if [(cell or "").strip() for cell in found[0]] != [first.cells[at].strip() for at in picks]:
            return False
        blank = " AND ".join(rf"(c{at} IS NULL OR c{at} SIMILAR TO '[\s\pZ]*')" for at in picks)
        return not db.sql(f"SELECT 1 FROM staged WHERE {blank} LIMIT 1").fetchall()

    def _as_plain_text(self, db: duckdb.DuckDBPyConnection, stack: ExitStack) -> Path:
        if not self.layout.encoding and not is_gzipped(self.path):
            return self.path
        [(scratch,)] = db.sql("SELECT current_setting('temp_directory')").fetchall()
        copy = stack.enter_context(NamedTemporaryFile(dir=scratch))  # noqa: SIM115
        with open_bytes(self.path, self.layout.encoding) as stream:
            shutil.copyfileobj(stream, copy, BLOCK_BYTES)
        copy.flush()
        return Path(copy.name)

    def _stage_carefully(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        columns = ", ".join(f"c{at} VARCHAR" for at in picks)
        db.execute(f"CREATE OR REPLACE TEMP TABLE staged ({columns})")
        records = self._checked_records(self.quoted)
        while rows := list(islice(records, BATCH_ROWS)):
            batch = pa.table({f"c{at}": [cells[at] for cells in rows] for at in picks})
            db.from_arrow(batch).insert_into("staged")


def open_delimited(path: Path, layout: Layout) -> Delimited:
    """Open a file in its layout, or as a plain file if it doesn't have its precedent's shape."""
    if not isinstance(layout, Precedent):
        return Delimited(path, layout)
    plain = Layout(time_format=layout.time_format)
    try:
        alike = Delimited(path, layout.model_copy(update={"separator": layout.separator}))
    except EyecatchError:
        return Delimited(path, plain)
    if layout.columns:
        first = next(filter(str.strip, alike._lines()))
        [record] = dialect.split([first], dialect.find_separator([first]))
        differs = _names(record.cells, layout.columns)
    else:
        differs = len(alike.headers) == 1 or (layout.decimal == "," and alike.separator == ",")
    return Delimited(path, plain) if differs else alike


def _names(cells: list[str], columns: list[str]) -> bool:
    """Whether a file's first record is a header that names some of `columns`."""
    found, known = list(map(fold, cells)), list(map(fold, columns))
    return len(set(found) & set(known)) > 1 or any(map(str.__eq__, found, known))
