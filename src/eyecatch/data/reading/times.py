"""Times in their usual spellings, as microseconds since 1970."""

import re

from eyecatch.data.reading.cells import Cells
from eyecatch.data.reading.database import literal, literals, matches
from eyecatch.data.reading.layout import MICROSECONDS

# A number's unit shows in its size: 1e11 seconds is the year 5138, and 1e11 milliseconds is 1973.
UNIT_LIMITS = {"seconds": 1e11, "milliseconds": 1e14, "microseconds": 1e17, "nanoseconds": 1e20}
COMPACT_DATES = {
    "%Y%m%d": (19700101, 20991231),
    "%Y%m%d%H%M": (197001e6, 210001e6),
    "%Y%m%d%H%M%S": (197001e8, 210001e8),
}
SPREADSHEET_1970 = 25569
SPREADSHEET_DAYS = (36526, 51136)  # The years 2000 to 2040.

ISO_NAIVE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?Z?)?"
ISO = ISO_NAIVE + r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?[-+]\d\d(:?\d\d)?"
SPELLED = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(.+?)"
    r"(?:(?:T|,? +|,? at |:)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)\pZ*([ap]m)?"
    r" *(?:Z|UTC|GMT)?(?:([-+]\d\d?)(?::?(\d\d))?)?(?: UTC)?)?$"
)
# Two-digit years come first, because %Y would take 26 for the year 26.
DAY_FIRST, MONTH_FIRST = ["%d %m %y", "%d %m %Y"], ["%m %d %y", "%m %d %Y"]
NAMED_MONTHS = [
    order.format(month, year)
    for year in ("%y", "%Y")
    for month in ("%b", "%B")
    for order in ("%d {} {}", "{} %d {}")
]
HALF_DAY = 12 * 3600 * 10**6
SET_THE_FORMAT = (
    "Write times as 2026-03-24 18:30:00, or give their pattern in the spec, "
    'such as time_format = "%d/%m/%Y" or "%m/%d/%Y".'
)


def time(cells: Cells) -> str:
    """SQL for the cells as microseconds since 1970, which is NULL for one that is no time.

    A time with no offset is in UTC.
    """
    raw = cells.raw
    if cells.type.startswith(("timestamp", "date")):
        zoned = "zone" in cells.type or "tz" in cells.type
        return f"epoch_us({raw}::{'TIMESTAMPTZ' if zoned else 'TIMESTAMP'})"
    pattern = cells.part.layout.time_format
    if pattern and pattern not in MICROSECONDS:
        return _patterned(cells, pattern)
    if cells.is_numeric or (cells.type == "varchar" and _starts_with_number(cells)):
        return _counted(cells, pattern)
    # DuckDB's casts take "03-04-05" for the year 3, and the faster of them ignores offsets.
    for shape, kind in ((ISO_NAIVE, "TIMESTAMP"), (ISO, "TIMESTAMPTZ")):
        odd = f"CASE WHEN {matches(f'{raw}::VARCHAR', shape)} THEN false ELSE {cells.filled} END"
        if not cells.first(odd):
            return f"epoch_us(TRY_CAST({raw}::VARCHAR AS {kind}))"
    return _spelled(cells)


def refuse_unread_times(cells: Cells, value: str) -> None:
    """Raise an error about the first cell that `time` could make nothing of."""
    unread = f"({value}) IS NULL AND {cells.filled}"
    if pattern := cells.part.layout.time_format:
        problem = f'holds {{}}, which doesn\'t fit the time_format "{pattern}".'
        cells.refuse(unread, problem, "Mend the cell or the format.")
    else:
        cells.refuse(unread, "is the time, but holds {}.", SET_THE_FORMAT)


def _starts_with_number(cells: Cells) -> bool:
    first = cells.first(cells.filled)
    return bool(first and re.fullmatch(r"[-+]?\d+(\.\d*)?", first.text))


def _counted(cells: Cells, unit: str | None) -> str:
    """SQL for a column of numbers: Unix times, steps, or dates such as 20260324."""
    cell = cells.raw if cells.is_numeric else cells.text
    [(low, high, whole)] = cells.db.sql(f"""
        SELECT coalesce(min(size), 0), coalesce(max(size), 0), bool_and(size = floor(size))
        FROM (SELECT abs(TRY_CAST({cell} AS DOUBLE)) AS size FROM staged)
        WHERE size > 0 AND isfinite(size)
    """).fetchall()
    # Through a decimal, a fraction of a second is the same whether it came as text or as a float.
    number = f"TRY_CAST({cell} AS BIGINT)" if whole else f"TRY_CAST({cells.text} AS DECIMAL(28, 7))"
    if not unit:
        if not whole and SPREADSHEET_DAYS[0] <= low <= high <= SPREADSHEET_DAYS[1]:
            cells.refuse(
                f"{number} > 0",
                "holds {}, which may be a spreadsheet's count of days.",
                'Say which it is in the spec: time_format = "spreadsheet days" or "seconds".',
            )
        for pattern, (earliest, latest) in COMPACT_DATES.items():
            date = f"epoch_us(try_strptime({number}::VARCHAR, '{pattern}'))"
            if earliest <= low <= high <= latest and not cells.first(
                f"{number} IS NOT NULL AND {date} IS NULL"
            ):
                return date
        unit = next((unit for unit, limit in UNIT_LIMITS.items() if low < limit), "nanoseconds")
        if high >= UNIT_LIMITS[unit]:
            cells.refuse(
                f"abs(TRY_CAST({cell} AS DOUBLE)) >= {UNIT_LIMITS[unit]}",
                f"holds {{}}, although it has other times that are in {unit}.",
                'Use one unit for all. If they have one, name it: time_format = "milliseconds".',
            )
    scale = MICROSECONDS[unit]
    if unit == "spreadsheet days":  # Their digits are good for whole seconds only.
        return f"try(round(({number} - {SPREADSHEET_1970}) * 86400)::BIGINT * 1000000)"
    if scale < 1:
        return f"TRY_CAST({number} AS BIGINT) // 1000"
    return f"try(({number} * {int(scale)})::BIGINT)"


def _patterned(cells: Cells, pattern: str) -> str:
    """SQL for times in a declared pattern. ISO times are understood beside it."""
    text = f"trim({cells.text})"
    if cells.is_numeric:
        text = f"TRY_CAST({cells.raw} AS BIGINT)::VARCHAR"
    parsed = f"try_strptime({text}, {literal(pattern)})"
    [value] = cells.derive(
        patterned=f"""coalesce(epoch_us(CASE WHEN year({parsed}) > 999 THEN {parsed} END),
            CASE WHEN {matches(text, ISO)} THEN epoch_us(TRY_CAST({text} AS TIMESTAMPTZ)) END)"""
    )
    # A pattern such as "%d/%m/%Y" has done its job by giving the order, whatever the clock is like.
    order = re.match(r"%-?([dm])\W%-?[dm]\W%[Yy]", pattern)
    if order and cells.first(f"{value} IS NULL AND {cells.filled}"):
        return f"coalesce({value}, {_spelled(cells, day_first=order[1] == 'd')})"
    return value


def _spelled(cells: Cells, day_first: bool | None = None) -> str:
    """SQL for times as people write them: a date, then perhaps a clock and an offset."""
    groups = literals(["date", "clock", "half", "hours", "minutes"])
    [parts] = cells.derive(parts=f"regexp_extract({cells.text}, '{SPELLED}', {groups})")
    [date] = cells.derive(date=f"regexp_replace({parts}.date, '[-/., ]+', ' ', 'g')")
    # Trying patterns is slow, and DuckDB runs a subquery once for each distinct date.
    readings = [
        rf"""(SELECT epoch_us(CASE WHEN regexp_matches(day, '^\d{{4}}')
            THEN try_strptime(day, '%Y %m %d')
            ELSE try_strptime(day, {literals(patterns + NAMED_MONTHS)}) END)
            FROM (SELECT {date} AS day))"""
        for patterns in (DAY_FIRST, MONTH_FIRST)
    ]
    by_day, by_month = cells.derive(by_day=readings[0], by_month=readings[1])
    if day_first is None:
        day_first = _is_day_first(cells, by_day, by_month)
    written = f"replace(coalesce(nullif({parts}.clock, ''), '0:00'), ',', '.')"
    clock = f"epoch_us(TRY_CAST({written} AS TIME))"
    clock = f"""CASE lower({parts}.half) WHEN 'am' THEN {clock} % {HALF_DAY}
        WHEN 'pm' THEN {clock} % {HALF_DAY} + {HALF_DAY} ELSE {clock} END"""
    minutes_east = f"""coalesce(TRY_CAST({parts}.hours AS BIGINT), 0) * 60
        + coalesce(TRY_CAST({parts}.hours[1] || {parts}.minutes AS BIGINT), 0)"""
    return f"{by_day if day_first else by_month} + {clock} - ({minutes_east}) * 60000000"


def _is_day_first(cells: Cells, by_day: str, by_month: str) -> bool:
    alias = cells.column.alias
    if cells.first(f"{by_day} IS NOT NULL AND {by_month} IS NULL"):
        cells.settled[alias] = "day first"
    elif cells.first(f"{by_month} IS NOT NULL AND {by_day} IS NULL"):
        cells.settled[alias] = "month first"
    elif alias not in cells.settled:
        problem = "holds {}, and no row shows whether the day or the month comes first."
        cells.refuse(f"{by_day} != {by_month}", problem, SET_THE_FORMAT)
    return cells.settled.get(alias) == "day first"
