"""Rows at a table's edges that are no data: units below the header, and totals at the end."""

import re
from contextlib import suppress

from eyecatch.data.reading.part import MISSING

FIGURE = re.compile(r"[-+(]?[$€£¥]? ?\d[\d.,:/' TZ+-]*[%)€]?")
"""A number or a date."""
TOTAL = re.compile(
    r"(grand |sub-?)?(total[es]?|sum|summe|summa|suma|somme|totaal|gesamt(summe|ergebnis)?|"
    r"total g[ée]n[ée]ral|итого|всего|合计|总计|合計|総計|합계)( ?\(.*\))? ?:?",
    re.IGNORECASE,
)
FEWEST_BELOW = 3

Row = list[str]


def worded_columns(first: list[Row], below: list[Row]) -> int:
    """Count the columns in which a row with no figure has words, and the rows below figures."""
    if not first or any(map(_is_figure, first[0])):
        return 0
    columns = zip(first[0], *(row for row in below if len(row) == len(first[0])), strict=True)
    return sum(
        _is_filled(top)
        and any(map(_is_figure, cells))
        and all(map(_is_figure, filter(_is_filled, cells)))
        for top, *cells in columns
    )


def begins_with_units(rows: list[Row]) -> bool:
    """One such column may be of ids, and if it is numeric, its conversion objects."""
    return len(rows) > FEWEST_BELOW and worded_columns(rows[:1], rows[1:]) > 1


def is_footer(row: Row, width: int) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    is_note = len(row) != width or (len(filled) == 1 and width > 2 and " " in filled[0])
    return is_note or bool(filled and TOTAL.fullmatch(filled[0]))


def is_totals(row: Row, others: list[Row]) -> bool:
    """A word for a total and only figures after it, among blanks or above all those before."""
    word, *figures = [cell.strip() for cell in row if cell.strip()] or [""]
    if not (TOTAL.fullmatch(word) and figures and all(map(_is_figure, figures))):
        return False
    columns = list(zip(row, *(each for each in others if len(each) == len(row)), strict=True))
    if any(own.strip() == word and own in cells for own, *cells in columns):
        return False
    return len(figures) + 1 < len(row) or any(
        _size(own) >= sum(map(_size, cells)) > 0 for own, *cells in columns if _is_figure(own)
    )


def _is_filled(cell: str) -> bool:
    return cell.strip() not in ("", *MISSING)


def _is_figure(cell: str) -> bool:
    return bool(FIGURE.fullmatch(cell.strip()))


def _size(cell: str) -> float:
    """Read the whole part of a number, whichever its decimal mark."""
    with suppress(ValueError):
        return float(re.sub(r"[.,](?!\d{3}\b)\d*$|\D", "", cell.strip()))
    return 0
