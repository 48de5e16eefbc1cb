"""Numbers, with either decimal mark and with separators between thousands."""

from eyecatch.data.reading.cells import Cells
from eyecatch.data.reading.database import literal, literals, matches
from eyecatch.data.reading.grid import Grid
from eyecatch.data.reading.layout import Precedent
from eyecatch.data.reading.part import MISSING

NO_NUMBER = (
    *sorted({word.lower() for word in MISSING}),
    *("none", "n.a.", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "#div/0!"),
    *(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "nan")),
)
SPACERS = r"\pZ'\x{2019}"


def _pattern(mark: str, other: str) -> str:
    # Groups of two are for lakhs and crores.
    grouped = rf"[1-9]\d{{0,2}}([{other}{SPACERS}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"
    return rf"[-+]?((\d+|{grouped})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def number(cells: Cells) -> str:
    """SQL for the cells as finite doubles."""
    raw = cells.raw
    value = f"TRY_CAST({raw} AS DOUBLE)"
    if not (cells.is_numeric or cells.type == "boolean" or _is_plain(cells)):
        value = _written_number(cells)
    return f"CASE WHEN isfinite({value}) THEN {value} END"


def _separator(cells: Cells) -> str | None:
    return cells.part.separator if isinstance(cells.part, Grid) else None


def _may_group_with_points(cells: Cells) -> bool:
    """Whether 1.234 may mean 1234: spreadsheets use semicolons where commas are decimal."""
    decimal = cells.part.layout.decimal
    return decimal == "," or (decimal is None and _separator(cells) == ";")


def _is_plain(cells: Cells) -> bool:
    raw = cells.raw
    if cells.type != "varchar" or _may_group_with_points(cells):
        return False
    # DuckDB would read 1_2 as twelve.
    odd = f"CASE WHEN TRY_CAST({raw} AS DOUBLE) IS NULL THEN {cells.filled} ELSE '_' IN {raw} END"
    return not cells.first(odd)


def _written_number(cells: Cells) -> str:
    text = f"replace({cells.text}, '\N{MINUS SIGN}', '-')"
    fits = {mark: matches(text, pattern) for mark, pattern in PATTERNS.items()}
    cells.refuse(
        f"NOT ({fits['.']} OR {fits[',']} OR lower({text}) IN {literals(NO_NUMBER)})",
        "is numeric, but holds {}.",
        f'Leave only the number, with no unit, or list "{cells.column.name}" under categorical.',
    )
    mark = _decimal_mark(cells, text, fits)
    other = "," if mark == "." else "."
    cells.refuse(
        f"{fits[other]} AND NOT {fits[mark]}",
        f'has "{mark}" as its decimal mark, but holds {{}}.',
        'Write all its numbers in one way, and check "decimal" in the spec.',
    )
    digits = f"regexp_replace({text}, {literal(f'[{other}{SPACERS}]')}, '', 'g')"
    return f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE)"


def _decimal_mark(cells: Cells, text: str, fits: dict[str, str]) -> str:
    layout = cells.part.layout
    if mark := cells.part.own_mark(int(cells.raw.removeprefix("c"))):
        return mark
    # A comma-separated file may well be a plain one, whatever its precedent was.
    if layout.decimal and not (isinstance(layout, Precedent) and _separator(cells) == ","):
        return layout.decimal
    if telling := cells.first(f"{fits['.']} != {fits[',']}"):
        pointed = cells.first(f"rowid = {telling.row} AND {fits['.']}")
        cells.settled[cells.column.alias] = "." if pointed else ","
    if mark := cells.settled.get(cells.column.alias):
        return mark
    if layout.decimal == ".":
        return "."
    doubtful = "[.,]" if _may_group_with_points(cells) else ","
    cells.refuse(
        f"{fits['.']} AND regexp_matches({text}, '{doubtful}')",
        "holds {}, and no row shows whether that is a fraction or thousands.",
        'Name the decimal mark in the spec: decimal = "." or decimal = ",".',
    )
    return "."
