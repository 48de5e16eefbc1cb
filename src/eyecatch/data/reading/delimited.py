"""CSV, TSV and their relatives.

DuckDB reads a regular file. When it objects, the csv module goes through the file, and either
names the faulty line or reads what was merely untidy, such as mixed line ends.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa

from eyecatch.data.reading import dialect
from eyecatch.data.reading.database import literal, path_literal
from eyecatch.data.reading.dialect import MalformedError, Record
from eyecatch.data.reading.layout import Layout, Precedent
from eyecatch.data.reading.part import BATCH_ROWS, Part, contains, fold, plain_text, read_lines
from eyecatch.errors import EyecatchError

HEAD_LINES = 100


class Delimited(Part):
    """A text file with one row a record, whose cells are all text."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.name, self.layout = path, path.name, layout
        head = list(islice(filter(str.strip, self._lines()), HEAD_LINES))
        try:
            self.separator = layout.separator or dialect.find_separator(head)
            records = list(
                islice(
                    dialect.split(islice(self._lines(), 100 * HEAD_LINES), self.separator),
                    HEAD_LINES,
                )
            )
        except MalformedError as error:
            raise error.in_file(self.name) from None
        if not records:
            raise EyecatchError(f"{self.name} is empty.", "Give a file with at least one row.")
        header = dialect.find_header(records)
        if layout.columns and not _names(header.cells, layout.columns):
            self.headers, self.skip = list(layout.columns), 0
        else:
            self.headers, self.skip = header.cells, header.last_line

    def schema(self) -> pa.Schema:
        return pa.schema([(header, pa.string()) for header in self.headers])

    def head(self, db: duckdb.DuckDBPyConnection) -> pa.Table:
        rows = list(islice(self._rows(), BATCH_ROWS))
        columns = [[cells[at] for cells in rows] for at in range(len(self.headers))]
        return pa.table(columns, schema=self.schema())

    def place(self, row: int) -> str:
        record = next(islice(self._records(self.quoted), row, None))
        return f"{self.name}, line {record.line}"

    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        if not self._stage_quickly(db, picks):
            self._stage_carefully(db, picks)
        if self.skip and len(picks) > 1:
            same = " AND ".join(f"c{at} = {literal(self.headers[at])}" for at in picks)
            for (row,) in db.sql(f"SELECT rowid FROM staged WHERE {same} LIMIT 1").fetchall():
                raise EyecatchError(
                    f"{self.place(row)}: the header is here again.",
                    "Remove the line. To read several files as one, give a list or a glob.",
                )

    @cached_property
    def quoted(self) -> bool:
        """Whether quotes enclose cells, rather than being text."""
        if self.separator in dialect.ALWAYS_QUOTED:
            return True
        if not contains(self.path, self.layout.encoding, b'"'):
            return False
        # The reading that gets further wins, or else the one that swallows no row.
        return self._reach(quoted=True) >= self._reach(quoted=False)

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

    def _rows(self) -> Iterator[list[str]]:
        try:
            yield from self._checked_records(self.quoted)
        except MalformedError as error:
            raise error.in_file(self.name) from None

    def _stage_quickly(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> bool:
        columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(self.headers)))
        quote = literal('"' if self.quoted else "")
        try:
            with plain_text(db, self.path, self.layout.encoding) as path:
                # With the default nullstr, DuckDB would overlook an extra, empty cell.
                db.execute(f"""
                    CREATE OR REPLACE TEMP TABLE staged AS
                    SELECT {", ".join(f"c{at}" for at in picks)} FROM read_csv(
                        {path_literal(path)}, columns = {{{columns}}},
                        delim = {literal(self.separator)}, quote = {quote}, escape = {quote},
                        skip = {self.skip}, header = false, auto_detect = false, nullstr = chr(0),
                        strict_mode = true, compression = 'none', hive_partitioning = false)
                """)
        except (duckdb.InvalidInputException, duckdb.BinderException, duckdb.IOException):
            return False
        # DuckDB counts skipped lines in its own way, and keeps rows that have nothing in them.
        first = next(self._records(self.quoted), None)
        found = db.sql("FROM staged LIMIT 1").fetchall()
        if not first or not found or len(first.cells) != len(self.headers):
            return False
        if [cell.strip() for cell in found[0]] != [first.cells[at].strip() for at in picks]:
            return False
        blanks = literal(dialect.BLANKS)
        blank = " AND ".join(f"c{at} < '!' AND trim(c{at}, {blanks}) = ''" for at in picks)
        return not db.sql(f"SELECT 1 FROM staged WHERE {blank} LIMIT 1").fetchall()

    def _stage_carefully(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        columns = ", ".join(f"c{at} VARCHAR" for at in picks)
        db.execute(f"CREATE OR REPLACE TEMP TABLE staged ({columns})")
        records = self._rows()
        while rows := list(islice(records, BATCH_ROWS)):
            batch = pa.table({f"c{at}": [cells[at] for cells in rows] for at in picks})
            db.from_arrow(batch).insert_into("staged")


def open_delimited(path: Path, layout: Layout) -> Delimited:
    """Open a file in its layout, or as a plain file if it doesn't have its precedent's shape."""
    if isinstance(layout, Precedent):
        with suppress(EyecatchError):
            plain = Delimited(path, Layout(time_format=layout.time_format))
            if _departs(plain, layout):
                return plain
        if layout.encoding and _has_utf8_letters(path):
            raise EyecatchError(
                f"{path.name} is in UTF-8, but has the shape of the dataset's own files, "
                f'whose encoding is "{layout.encoding}".',
                f"Save it as {layout.encoding} too, or as Parquet.",
            )
    return Delimited(path, layout)


def _departs(plain: Delimited, precedent: Precedent) -> bool:
    """Whether a file that opened as a plain one can't be written in the way of `precedent`."""
    if precedent.columns:
        return _names(plain.headers, precedent.columns)
    separator = precedent.separator or plain.separator
    if separator != plain.separator and separator not in "".join(plain.headers):
        return True
    return "a".encode(precedent.encoding or "utf-8") != b"a"


def _has_utf8_letters(path: Path) -> bool:
    """Read in another encoding, these would quietly turn into other ids."""
    try:
        return sum(not line.isascii() for line in read_lines(path, None)) > 0
    except EyecatchError:
        return False


def _names(cells: list[str], columns: list[str]) -> bool:
    """Whether a file's first record is a header that names some of `columns`."""
    found, known = list(map(fold, cells)), list(map(fold, columns))
    if found == known:
        return True
    if any(cell.isdigit() for cell in found):
        return False
    return len(set(found) & set(known)) > 1 or any(map(str.__eq__, found, known))
