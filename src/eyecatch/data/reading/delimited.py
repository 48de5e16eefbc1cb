"""CSV, TSV and their relatives.

DuckDB reads a regular file. When it objects, the csv module goes through the file, and either
names the faulty line or reads what was merely untidy, such as mixed line ends.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import duckdb

from eyecatch.data.reading import dialect
from eyecatch.data.reading.database import literal, path_literal
from eyecatch.data.reading.dialect import MalformedError, Record
from eyecatch.data.reading.grid import HEAD_ROWS, TAIL_ROWS, Grid, names_columns
from eyecatch.data.reading.layout import Layout, Precedent
from eyecatch.data.reading.part import contains, plain_text, read_lines
from eyecatch.errors import EyecatchError

TAIL_BYTES = 1 << 16


class Delimited(Grid):
    """A text file with one row a record, whose cells are all text."""

    separator: str

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.name, self.layout = path, path.name, layout
        head = list(islice(filter(str.strip, self._lines()), HEAD_ROWS))
        try:
            self.separator = layout.separator or dialect.find_separator(head)
            records = dialect.split(islice(self._lines(), 100 * HEAD_ROWS), self.separator)
            self.find_data(list(islice(records, HEAD_ROWS)))
        except MalformedError as error:
            raise error.in_file(self.name) from None

    def records(self, *, strict: bool = False) -> Iterator[Record]:
        return self._records(self.quoted, strict)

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
            return True, sum(1 for _ in self.checked(self._records(quoted, strict=True)))
        except MalformedError as error:
            return False, error.line

    def _lines(self) -> Iterator[str]:
        return read_lines(self.path, self.layout.encoding)

    def _records(self, quoted: bool, strict: bool = False) -> Iterator[Record]:
        lines = ("\n" if at < self.skip else line for at, line in enumerate(self._lines()))
        return dialect.split(lines, self.separator, quoted=quoted, strict=strict)

    def stage_quickly(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> bool:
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
                tail = self._last_rows(path)
        except (
            duckdb.InvalidInputException,
            duckdb.BinderException,
            duckdb.IOException,
            MalformedError,
        ):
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
        if db.sql(f"SELECT 1 FROM staged WHERE {blank} LIMIT 1").fetchall():
            return False
        [(rows,)] = db.sql("SELECT count(*) FROM staged").fetchall()
        if footer := len(self.find_footer(tail)):
            db.execute(f"DELETE FROM staged WHERE rowid >= {rows - footer}")
        return not self.ends_with_totals(tail[: len(tail) - footer], rows - footer)

    def _last_rows(self, plain: Path) -> list[list[str]]:
        with plain.open("rb") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            lines = [
                line.decode(errors="replace") for line in file.read().splitlines(keepends=True)
            ]
        records = dialect.split(
            lines[1 if start else self.skip :], self.separator, quoted=self.quoted
        )
        return [record.cells for record in records][-TAIL_ROWS:]


def open_delimited(path: Path, layout: Layout) -> Delimited:
    """Open a file in its layout, or as a plain file if it doesn't have its precedent's shape."""
    if isinstance(layout, Precedent):
        with suppress(EyecatchError):
            plain = Delimited(path, layout.as_plain())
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
        return names_columns(plain.headers, precedent.columns)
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
