"""One sheet of an Excel or OpenDocument workbook."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from eyecatch.data.reading.dialect import Record
from eyecatch.data.reading.grid import HEAD_ROWS, Grid
from eyecatch.data.reading.layout import Layout, Precedent
from eyecatch.errors import EyecatchError, suggest

EXACT_BELOW = 1e15
"""A spreadsheet keeps 15 digits of a number."""


class Workbook(Grid):
    """Its cells become the text that they would be in a clean CSV file."""

    unit = "row"

    def __init__(self, path: Path, layout: Layout) -> None:
        # Numbers have no decimal mark in here, and are written out with a point.
        self.name, self.layout = path.name, layout.model_copy(update={"decimal": None})
        try:
            # From a path, the library would go by its extension.
            with path.open("rb") as file:
                self._sheet = self._choose(CalamineWorkbook.from_filelike(file))
        except CalamineError as error:
            raise EyecatchError(
                f"{self.name} is a zip archive, or a workbook that can't be read: {error}.",
                "Unpack it, or save the table as .xlsx without a password, as CSV or as Parquet.",
            ) from None
        self._columns = slice(None)
        # A note beside the table widens every row.
        head = list(islice(self.records(), HEAD_ROWS))
        filled = [[at for at, cell in enumerate(record.cells) if cell.strip()] for record in head]
        first = min((places[0] for places in filled), default=0)
        self._columns = slice(first, max((places[-1] for places in filled), default=0) + 1)
        self.find_data(list(islice(self.records(), HEAD_ROWS)))

    def records(self, *, strict: bool = False) -> Iterator[Record]:
        rows = self._sheet.iter_rows() if self._sheet.height else []
        for number, row in islice(enumerate(rows, 1), self.skip, None):
            if "".join(cells := list(map(_as_text, row[self._columns]))).strip():
                yield Record(number, number, cells)

    def _choose(self, book: CalamineWorkbook) -> CalamineSheet:
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names, wanted = [each.name for each in sheets], self.layout.sheet
        read = partial(book.get_sheet_by_name, load_merged_cells=False)
        if wanted and wanted in names:
            return read(wanted)
        if wanted and not isinstance(self.layout, Precedent):
            raise EyecatchError(f'{self.name} has no sheet "{wanted}".', suggest(wanted, names))
        shown = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        filled = list(islice((s for s in map(read, shown) if s.height), 2))
        if filled[1:]:
            raise EyecatchError(
                f"{self.name} has several sheets: {', '.join(shown)}.",
                f'Name the one to read, as in sheet = "{filled[0].name}".',
            )
        return filled[0] if filled else read(book.sheet_names[0])


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_BELOW:
        return str(int(value))
    if isinstance(value, float) and abs(value) >= EXACT_BELOW:
        return f"{value:.16E}"
    return value.isoformat() if isinstance(value, date) else str(value)
