"""One sheet of an Excel or OpenDocument workbook."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from eyecatch.data.reading.dialect import Record, find_header
from eyecatch.data.reading.grid import HEAD_ROWS, Grid
from eyecatch.data.reading.layout import Layout, Precedent
from eyecatch.errors import EyecatchError, suggest

MARK = re.compile(r"[.,](?=\d)")
EXACT_BELOW = 1e15
"""A spreadsheet keeps 15 digits of a number."""


class Workbook(Grid):
    """Its cells become the text that they would be in a clean CSV file."""

    unit = "row"

    def __init__(self, path: Path, layout: Layout) -> None:
        self.name, self.layout = path.name, layout
        try:
            # From a path, the library would go by its extension.
            with path.open("rb") as file:
                self._sheet = self._choose(CalamineWorkbook.from_filelike(file))
        except CalamineError as error:
            if "limit exceeded" in str(error):
                raise EyecatchError(
                    f"{self.name} has a sheet that is too large: {error}.",
                    "Clear any stray cell far from the table, or save it as CSV or Parquet.",
                ) from None
            raise EyecatchError(
                f"{self.name} is a zip archive, or a workbook that can't be read: {error}.",
                "Unpack it, or save the table as .xlsx without a password, as CSV or as Parquet.",
            ) from None
        self._columns = slice(None)
        self._columns = self._extent(list(islice(self.records(), HEAD_ROWS)))
        self.find_data(list(islice(self.records(), HEAD_ROWS)))

    def records(self, *, strict: bool = False) -> Iterator[Record]:
        for number, row in self._values():
            if "".join(cells := list(map(_as_text, row))).strip():
                yield Record(number, number, cells)

    def own_mark(self, position: int) -> str | None:
        """Numbers are written out with a point, whichever mark those typed as text have."""
        pointed, texts = self._fractions
        if position not in pointed:
            return None
        for number, text in texts.get(position, {}).values():
            if "," in text or self.layout.decimal == ",":
                raise EyecatchError(
                    f'{self._at(number)}: column "{self.headers[position]}" has numbers, but '
                    f'holds "{text}" as text.',
                    "Convert its cells to numbers.",
                )
        return "."

    @cached_property
    def _fractions(self) -> tuple[set[int], dict[int, dict[str, tuple[int, str]]]]:
        """The columns with such numbers, and by column and mark, the first that is text."""
        pointed, texts = set(), defaultdict[int, dict[str, tuple[int, str]]](dict)
        for number, row in self._values():
            for at, value in enumerate(row):
                if isinstance(value, float) and "." in _as_text(value):
                    pointed.add(at)
                elif isinstance(value, str):
                    for mark in MARK.findall(value):
                        texts[at].setdefault(mark, (number, value))
        return pointed, texts

    def _values(self) -> Iterator[tuple[int, list[Any]]]:
        """Stream numbered rows, in which a cell merged downwards is in each of its rows."""
        if not (start := self._sheet.start):
            return
        merged, carried = defaultdict(list), dict[int, tuple[int, Any]]()
        with suppress(MergedCellsNotSupported):
            for (top, left), (bottom, _) in self._sheet.merged_cell_ranges:
                if bottom > top and 0 <= left - start[1] < self._sheet.width:
                    merged[top].append((left - start[1], bottom))
        for index, row in enumerate(self._sheet.iter_rows()):
            for at, (bottom, value) in carried.items():
                if index <= bottom:
                    row[at] = value
            carried |= {at: (bottom, row[at]) for at, bottom in merged.pop(index, ())}
            if index >= self.skip:
                yield index + 1, row[self._columns]

    def _extent(self, head: list[Record]) -> slice:
        """Find the table's columns, as a note beside it widens every row."""
        filled = {r.line: [at for at, cell in enumerate(r.cells) if cell.strip()] for r in head}
        if not filled:
            return slice(None)
        first = min(places[0] for places in filled.values())
        usual = median_high(places[-1] + 1 for places in filled.values())
        header = find_header([each._replace(cells=each.cells[first:usual]) for each in head])
        declared = first + len(self.layout.columns or ())
        return slice(first, max(usual, filled[header.line][-1] + 1, declared))

    def _choose(self, book: CalamineWorkbook) -> CalamineSheet:
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names, wanted = [each.name for each in sheets], self.layout.sheet
        read = partial(_read_sheet, book)
        if wanted and wanted in names:
            return read(wanted)
        if wanted and not isinstance(self.layout, Precedent):
            raise EyecatchError(f'{self.name} has no sheet "{wanted}".', suggest(wanted, names))
        shown = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        filled = list(islice((s for s in map(read, shown) if s.height), 2))
        if filled[1:]:
            fix = f'Name the one to read, as in sheet = "{filled[0].name}".'
            if isinstance(self.layout, Precedent):
                fix = "Hide all but the one to read, or save that alone."
            raise EyecatchError(f"{self.name} has several sheets: {', '.join(shown)}.", fix)
        return filled[0] if filled else read(book.sheet_names[0])


def _read_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_BELOW:
        return str(int(value))
    if isinstance(value, float) and abs(value) >= EXACT_BELOW:
        return f"{value:.16E}"
    return value.isoformat() if isinstance(value, date) else str(value)
