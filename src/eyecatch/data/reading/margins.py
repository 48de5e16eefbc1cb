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


def begins_with_units(rows: list[Row]) -> bool:
    """Whether a first row with no figure has words over several columns of figures.

    One such column may be of ids, and if it is numeric, its conversion objects.
    """
    if len(rows) <= FEWEST_BELOW or any(map(_is_figure, rows[0])):
        return False
    worded = sum(
        _is_filled(top)
        and any(map(_is_figure, cells))
        and all(map(_is_figure, filter(_is_filled, cells)))
        for top, *cells in _columns(rows[0], rows[1:])
    )
    return worded > 1


def is_footer(row: Row, others: list[Row], earlier: list[Row]) -> bool:
    """Whether a last row is totals, or has the shape of an `earlier` footer and of no data."""
    known = set(map(tuple, earlier)) - set(map(shape, others))
    return shape(row) in known or is_totals(row, others, None)


def is_totals(row: Row, others: list[Row], count: int | None) -> bool:
    """A word for a total and then figures: among blanks, above all before, or the rows' `count`."""
    word, *figures = [cell.strip() for cell in row if cell.strip()] or [""]
    if not (TOTAL.fullmatch(word) and figures and all(map(_is_figure, figures))):
        return False
    columns = _columns(row, others)
    if any(own.strip() == word and own in cells for own, *cells in columns):
        return False
    if count and count > FEWEST_BELOW and count in map(_size, figures):
        return True
    return len(figures) + 1 < len(row) or any(
        _size(own) >= sum(map(_size, cells)) > 0 for own, *cells in columns if _is_figure(own)
    )


def _columns(row: Row, others: list[Row]) -> list[tuple[str, ...]]:
    return list(zip(row, *(each for each in others if len(each) == len(row)), strict=True))


def shape(row: Row) -> tuple[str, ...]:
    """Keep the first word, and which cells are filled, as figures and dates change."""
    word = re.findall(r"[^\W\d]+", " ".join(row).casefold())[:1]
    return *word, *("x" * bool(cell.strip()) for cell in row)


def _is_filled(cell: str) -> bool:
    return cell.strip() not in ("", *MISSING)


def _is_figure(cell: str) -> bool:
    return bool(FIGURE.fullmatch(cell.strip()))


def _size(cell: str) -> float:
    """Read the whole part of a number, whichever its decimal mark."""
    with suppress(ValueError):
        return float(re.sub(r"[.,](?!\d{3}\b)\d*$|\D", "", cell.strip()))
    return 0
