"""Ids, one a cell or a list of them."""

import re

from eyecatch.data.reading.cells import FRACTION_TYPES, LIST_TYPES, PADDING, Cells
from eyecatch.data.reading.database import literal, literals, matches
from eyecatch.data.reading.part import MISSING

EXACT_BITS = {"float": 24, "double": 53}
ROUNDED = r"\d[.,]\d+E\+(1[1-9]|[2-9]\d)"
"""How a spreadsheet writes a number of twelve digits or more."""
JOINT = "\x1f"
"""What parts the ids of a list, once it has been read."""
SEPARATED = r".*[\^|,;].*|\d+( +\d+)+"


def id_text(cells: Cells) -> str:
    return _padded(_exact(cells), cells.column.digits)


def id_list(cells: Cells) -> str:
    """Take `a^b`, a typed list, or one as Python or JSON prints it."""
    if cells.type in LIST_TYPES:
        whole = r"regexp_replace(id::VARCHAR, '\.0$', '')"
        text = f"if(typeof(id) IN ('DOUBLE', 'FLOAT'), {whole}, id::VARCHAR)"
        parts = f"list_transform({cells.raw}, lambda id: {text})"
    else:
        text, separator = _exact(cells), literal(cells.column.separator)
        printed = f"prefix({text}, '[') AND suffix({text}, ']')"
        if not cells.first(f"contains({text}, {separator})"):
            cells.refuse(
                f"{matches(text, SEPARATED)} AND NOT ({printed})",
                f"holds {{}}, but no cell has a {separator} between its ids.",
                'Name what parts them, as in history_separator = "|".',
            )
        members = literal(r"""'[^']*'|"[^"]*"|[^\s,]+""")
        inner = rf"regexp_replace({text}[2:-2], 'np\.\w+\(([^)]*)\)', '\1', 'g')"
        member = r"""trim(regexp_replace(id, '^(None|nan|null|(\d+)\.0*)$', '\2'), '''"')"""
        parts = f"""CASE WHEN {text} IN {literals(MISSING)} THEN NULL
            WHEN {printed}
            THEN list_transform(regexp_extract_all({inner}, {members}), lambda id: {member})
            ELSE string_split({text}, {separator}) END"""
    trimmed = _padded(
        f"regexp_replace(id, '^{PADDING}+|{PADDING}+$', '', 'g')", cells.column.digits
    )
    filled = f"list_filter(list_transform({parts}, lambda id: {trimmed}), lambda id: id != '')"
    return f"nullif(array_to_string({filled}[-{cells.column.longest}:], '{JOINT}'), '')"


def padded_id(text: str, digits: int | None) -> str:
    """Give one id its lost zeros back, as the SQL does."""
    return text.zfill(digits) if digits and re.fullmatch("[0-9]+", text) else text


def without_fraction(cells: Cells) -> str:
    raw = cells.raw
    return f"""CASE WHEN isfinite({raw}::DOUBLE) THEN coalesce(
        CASE WHEN {raw} = floor({raw}) THEN TRY_CAST({raw} AS HUGEINT)::VARCHAR END, {raw}::VARCHAR)
        END"""


def _exact(cells: Cells) -> str:
    raw, fix = cells.raw, "Export the column as text or as integers."
    if cells.type == "varchar" and not cells.is_tidy:
        cells.refuse(
            f"CASE WHEN contains({raw}, '+') THEN {matches(cells.trimmed, ROUNDED)} END",
            "holds the id {}, which a spreadsheet has rounded.",
            f"{fix} Opening a CSV file in a spreadsheet and saving it does this.",
        )
    if cells.type not in FRACTION_TYPES:
        return cells.text
    if bits := EXACT_BITS.get(cells.type):
        problem = "holds the id {} as a floating-point number, which has lost its last digits."
        cells.refuse(f"isfinite({raw}) AND abs({raw}) >= {2**bits}", problem, fix)
    return without_fraction(cells)


def _padded(text: str, digits: int | None) -> str:
    if not digits:
        return text
    short = matches(text, f"[0-9]{{1,{digits}}}")
    return f"CASE WHEN {short} THEN lpad({text}, {digits}, '0') ELSE {text} END"
