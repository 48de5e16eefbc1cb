"""Each role's conversion: it checks a column's cells, and returns the SQL for their values."""

import math
import re
from collections.abc import Callable, Mapping

from eyecatch.data.reading.cells import (
    FRACTION_TYPES,
    LIST_TYPES,
    PADDING,
    PADDING_CHARACTERS,
    Cells,
    Role,
)
from eyecatch.data.reading.database import literal, literals, matches
from eyecatch.data.reading.ids import id_list, id_text, without_fraction
from eyecatch.data.reading.numbers import number
from eyecatch.data.reading.part import MISSING
from eyecatch.data.reading.times import refuse_unread_times, time
from eyecatch.errors import EyecatchError

NESTED_TYPES = LIST_TYPES | {"struct", "map", "union"}
TRUTHS = ("True", "TRUE", "False", "FALSE")
WHOLE = r"-?\d+\.0"
LABELS = {
    **dict.fromkeys(("1", "+1", "true", "t", "yes", "y"), 1),
    **dict.fromkeys(("0", "-0", "false", "f", "no", "n"), 0),
    "-1": -1,
}
SPLITS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("valid", "validation", "validate", "val", "dev", "eval"), 1),
    **dict.fromkeys(("test", "testing", "holdout"), 2),
}


def _text(cells: Cells) -> str:
    return cells.text


def _category(cells: Cells) -> str:
    """Numbers and truth values are spelled one way, whichever program wrote the file."""
    if cells.type in FRACTION_TYPES:
        return without_fraction(cells)
    if cells.is_numeric:
        return cells.text
    text = cells.text
    whole = matches(text, WHOLE)
    return f"""CASE WHEN {text} IN {literals(MISSING)} THEN NULL
        WHEN {text} IN {literals(TRUTHS)} THEN lower({text})
        WHEN suffix({text}, '.0') THEN if({whole}, {text}[:-3], {text}) ELSE {text} END"""


def category_of(value: object) -> str | None:
    """Spell one value as `_category` does. A request can't wait for a database."""
    if isinstance(value, float):
        value = None if not math.isfinite(value) else int(value) if value.is_integer() else value
    text = "" if value is None else trim(str(value))
    if not text or text in MISSING:
        return None
    if text in TRUTHS:
        return text.lower()
    return text[:-2] if re.fullmatch(WHOLE, text, re.ASCII) else text


def categories_of(value: object, separator: str) -> str | None:
    """Spell one cell, or a list, as `_categories` does."""
    parts = map(str, value) if isinstance(value, list) else [category_of(value) or ""]
    members = {trim(each) for each in separator.join(parts).split(separator)}
    return separator.join(sorted(members - {"", *MISSING})) or None


def trim(text: str) -> str:
    return text.strip(PADDING_CHARACTERS)


def _categories(cells: Cells) -> str:
    separator = literal(cells.column.separator)
    if cells.type in LIST_TYPES:
        text = f"array_to_string({cells.raw}, {separator})"
    else:
        text = _category(cells)
    trimmed = f"regexp_replace(part, '^{PADDING}+|{PADDING}+$', '', 'g')"
    parts = f"list_transform(string_split({text}, {separator}), lambda part: {trimmed})"
    filled = f"list_filter({parts}, lambda part: part NOT IN {literals(('', *MISSING))})"
    return f"nullif(array_to_string(list_sort(list_distinct({filled})), {separator}), '')"


def _look_up(cells: Cells, codes: Mapping[str, int], problem: str, fix: str) -> dict[str, int]:
    """Map each spelling that the column holds to its code."""
    word = rf"regexp_replace(lower({cells.trimmed}), '(\d)[.,]0+$', '\1')"
    # The limit keeps the filter from running on every row, and is far above the valid spellings.
    distinct = f"(SELECT DISTINCT {cells.raw} FROM staged LIMIT 10000)"
    query = f"SELECT {cells.raw}::VARCHAR, {word} FROM {distinct} WHERE {cells.filled}"
    found = dict(cells.db.sql(query).fetchall())
    if not set(found.values()) <= set(codes):
        cells.refuse(f"{cells.filled} AND {word} NOT IN {literals(codes)}", problem, fix)
    return {raw: codes[word] for raw, word in found.items()}


def _case(cells: Cells, codes: Mapping[str, int]) -> str:
    cases = " ".join(f"WHEN {literal(raw)} THEN {code}" for raw, code in codes.items())
    return f"CASE {cells.raw}::VARCHAR {cases} END" if codes else "NULL"


def _label(cells: Cells) -> str:
    fix = (
        "Labels are 0/1, -1/1, true/false or yes/no. "
        "For ratings or counts, set positive_from to the lowest value that is a positive."
    )
    codes = _look_up(cells, LABELS, "is the label, but holds {}.", fix)
    if {-1, 0} <= set(codes.values()):
        cells.refuse(f"{_case(cells, codes)} = -1", "is the label, but holds both 0 and {}.", fix)
    return _case(cells, {raw: max(code, 0) for raw, code in codes.items()})


def _split(cells: Cells) -> str:
    problem, fix = "is the split, but holds {}.", "Use train, valid and test."
    return _case(cells, _look_up(cells, SPLITS, problem, fix))


CONVERSIONS: dict[Role, tuple[str, Callable[[Cells], str]]] = {
    Role.ID: ("VARCHAR", id_text),
    Role.IDS: ("VARCHAR", id_list),
    Role.CATEGORY: ("VARCHAR", _category),
    Role.CATEGORIES: ("VARCHAR", _categories),
    Role.NUMBER: ("DOUBLE", number),
    Role.TIME: ("BIGINT", time),
    Role.LABEL: ("TINYINT", _label),
    Role.SPLIT: ("TINYINT", _split),
    Role.TEXT: ("VARCHAR", _text),
}


def sql_type(role: Role) -> str:
    return CONVERSIONS[role][0]


def convert(cells: Cells) -> str:
    """Check the cells against their role, and return the SQL for their values."""
    listed = cells.type in LIST_TYPES and cells.column.role in (Role.CATEGORIES, Role.IDS)
    if cells.type in NESTED_TYPES and not listed:
        raise EyecatchError(
            f'{cells.part.name}: column "{cells.column.name}" holds a {cells.type} in each row.',
            "Give it one value a row, list it under multi_valued, or leave it out of the spec.",
        )
    return CONVERSIONS[cells.column.role][1](cells)


def check_nulls(cells: Cells, value: str) -> None:
    """Look into a column whose converted `value` is NULL somewhere."""
    column = cells.column
    if column.role is Role.TIME:
        refuse_unread_times(cells, value)
    if column.blank and not (column.role is Role.TIME and column.required):
        return
    if cell := cells.first(f"({value}) IS NULL"):
        problem = "needs a value, but holds {}." if cell.text else "is blank."
        raise cells.error(cell, problem, "Fill it in, or remove the row.")
