"""Tables that people lay out by hand, as delimited text and workbooks are: rows of text cells."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

import duckdb
import pyarrow as pa

from eyecatch.data.reading import margins
from eyecatch.data.reading.database import literal
from eyecatch.data.reading.dialect import MalformedError, Record, find_header
from eyecatch.data.reading.layout import Precedent
from eyecatch.data.reading.part import BATCH_ROWS, Part, check_width, fold
from eyecatch.errors import EyecatchError

HEAD_ROWS, TAIL_ROWS = 100, 20
CELLS_AT_ONCE = 1 << 22


class Grid(Part):
    """Has a header, perhaps a title over it, and perhaps units and totals around its data."""

    unit = "line"
    """What a person counts to find a record."""
    separator: str | None = None
    skip = 0
    """The lines before the data."""

    @abstractmethod
    def records(self, *, strict: bool = False) -> Iterator[Record]:
        """Stream those after the first `skip` lines."""

    def find_data(self, head: list[Record]) -> None:
        """Set `headers` and `skip`, from the first records."""
        if not head:
            raise EyecatchError(f"{self.name} is empty.", "Give a file with at least one row.")
        header, layout = find_header(head), self.layout
        check_width(self.name, len(header.cells))
        if layout.columns and not names_columns(header.cells, layout.columns):
            self.headers = list(layout.columns)
        else:
            self.headers, self.skip = header.cells, header.last_line
        data = [record for record in head if record.line > self.skip]
        count, rows = layout.skip_first or 0, [record.cells for record in data]
        # A later file may well lack the row, and its first event must not go in that row's place.
        if isinstance(layout, Precedent):
            count = len(list(takewhile(layout.above.__contains__, rows[:count])))
        elif self.skip and layout.skip_first is None and margins.begins_with_units(rows):
            raise EyecatchError(
                f"{self._at(data[0].line)}: this row has words where the next ones have numbers, "
                "as a row of units has.",
                "Set skip_first = 1 to leave it out, or skip_first = 0 if it is data.",
            )
        if count and data:
            self.skip = data[:count][-1].last_line
        self.above, self._head = rows[:count], rows[count:]

    def schema(self) -> pa.Schema:
        return pa.schema([(header, pa.string()) for header in self.headers])

    def head(self, db: duckdb.DuckDBPyConnection) -> pa.Table:
        rows = list(islice(self.rows(), self._rows_at_once))
        columns = [[cells[at] for cells in rows] for at in range(len(self.headers))]
        return pa.table(columns, schema=self.schema())

    def place(self, row: int) -> str:
        return self._at(next(islice(self.records(), row, None)).line)

    def hint(self, row: int, rows: int, text: str) -> str:
        if isinstance(self.layout, Precedent):
            return ""
        if row == 0 and not text[:1].isdigit():
            return "If the row holds units, set skip_first = 1."
        return "If the row holds totals, set skip_last = 1." if row == rows - 1 else ""

    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        if not self.stage_quickly(db, picks):
            columns = ", ".join(f"c{at} VARCHAR" for at in picks)
            db.execute(f"CREATE OR REPLACE TEMP TABLE staged ({columns})")
            remaining = self.rows()
            while rows := list(islice(remaining, self._rows_at_once)):
                batch = pa.table({f"c{at}": [cells[at] for cells in rows] for at in picks})
                db.from_arrow(batch).insert_into("staged")
        if self.skip and len(picks) > 1:
            same = " AND ".join(f"c{at} = {literal(self.headers[at])}" for at in picks)
            for (row,) in db.sql(f"SELECT rowid FROM staged WHERE {same} LIMIT 1").fetchall():
                raise EyecatchError(
                    f"{self.place(row)}: the header is here again.",
                    "Remove the line. To read several files as one, give a list or a glob.",
                )

    def stage_quickly(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> bool:
        """Do it without Python, and return whether that gave just what `rows` does."""
        return False

    def rows(self) -> Iterator[list[str]]:
        try:
            yield from self.checked(self.records(strict=True))
        except MalformedError as error:
            raise EyecatchError(f"{self._at(error.line)}: {error.cause}", error.fix) from None

    def checked(self, records: Iterable[Record]) -> Iterator[list[str]]:
        """Pass on the data, and refuse a row of another width."""
        tail: deque[Record] = deque()
        passed = 0
        for record in records:
            tail.append(record)
            if len(tail) > TAIL_ROWS:
                passed += 1
                yield self._of_full_width(tail.popleft())
        for _ in self.find_footer([record.cells for record in tail]):
            tail.pop()
        if self.ends_with_totals([record.cells for record in tail], passed + len(tail)):
            fix = (
                f"Set skip_last = {(self.layout.skip_last or 0) + 1} to leave it out, "
                "or skip_last = 0 if it is data."
            )
            if isinstance(self.layout, Precedent):
                fix = "Remove it, or move it up if it is data."
            raise MalformedError(tail[-1].line, "this looks like a row of totals.", fix)
        yield from map(self._of_full_width, tail)

    def find_footer(self, tail: list[list[str]]) -> Sequence[list[str]]:
        """Set `below`, the last rows that are no data, and return it."""
        start = max(len(tail) - (self.layout.skip_last or 0), 0)
        if isinstance(self.layout, Precedent):
            for at in range(start, len(tail)):
                if not margins.is_footer(tail[at], tail[:at], self.layout.below):
                    start = at + 1
        self.below = tail[start:]
        return self.below

    def ends_with_totals(self, tail: list[list[str]], rows: int) -> bool:
        if not tail or self.layout.skip_last == 0:
            return False
        first = list(takewhile(lambda cells: cells != tail[-1], self._head))
        return all(margins.is_totals(tail[-1], others, rows - 1) for others in (first, tail[:-1]))

    def _of_full_width(self, record: Record) -> list[str]:
        if (width := len(record.cells)) != len(self.headers):
            reference = (
                '"columns" names' if self.headers == self.layout.columns else "the header has"
            )
            raise MalformedError(
                record.line,
                f"this row has {width} cell{'s' * (width > 1)}, "
                f"but {reference} {len(self.headers)}.",
                f"Mend or remove the line. A cell that holds {self.separator!r} needs quotes. "
                'If that is not what separates cells, set "separator". For notes below the table, '
                'set "skip_last".',
            )
        return record.cells

    @property
    def _rows_at_once(self) -> int:
        return min(BATCH_ROWS, max(CELLS_AT_ONCE // len(self.headers), HEAD_ROWS))

    def _at(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"


def names_columns(cells: list[str], columns: list[str]) -> bool:
    """Whether a file's first record is a header that names some of `columns`."""
    found, known = list(map(fold, cells)), list(map(fold, columns))
    if found == known:
        return True
    if any(cell.isdigit() for cell in found):
        return False
    return len(set(found) & set(known)) > 1 or any(map(str.__eq__, found, known))
