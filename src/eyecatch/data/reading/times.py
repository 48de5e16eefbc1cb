"""Times in their usual spellings, as microseconds since 1970."""

from eyecatch.data.reading.cells import MISSING, Cells
from eyecatch.data.reading.database import literal, literals
from eyecatch.data.reading.layout import MICROSECONDS

# A number's unit shows in its size: 1e11 seconds is the year 5138, and 1e11 milliseconds is 1973.
UNIT_LIMITS = {"seconds": 1e11, "milliseconds": 1e14, "microseconds": 1e17, "nanoseconds": 1e20}
NUMBER = r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?"
COMPACT_DATES = {"%Y%m%d": (19700101, 20991231), "%Y%m%d%H%M%S": (197001e8, 210001e8)}

ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d(:?\d\d)?)?)?"
CLOCK = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(.+?)"
    r"(?:(?:T|,? +|,? at |:)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)\pZ*([ap]m)?"
    r" *(?:Z|UTC|GMT)?(?:([-+]\d\d?)(?::?(\d\d))?)?(?: UTC)?)?$"
)
# Two-digit years come first, because %Y would take 26 for the year 26.
NAMED_MONTHS = [
    order.replace("M", month).replace("Y", year)
    for year in ("%y", "%Y")
    for month in ("%b", "%B")
    for order in ("%d M Y", "M %d Y")
]
DAY_FIRST, MONTH_FIRST = ["%d %m %y", "%d %m %Y"], ["%m %d %y", "%m %d %Y"]
SET_THE_FORMAT = (
    'Write times as 2026-03-24 18:30:00, or give their pattern in the spec, such as time_format = "'
)


def time(cells: Cells) -> str:
    """SQL for the cells as microseconds since 1970. A time with no offset is in UTC."""
    if cells.type.startswith(("timestamp", "date")):
        return f"epoch_us({cells.raw})"
    declared = cells.part.layout.time_format
    if not declared or declared in MICROSECONDS:
        if value := _counted(cells):
            return value
    text = f"(CASE WHEN {cells.text} NOT IN {literals(MISSING)} THEN {cells.text} END)"
    iso = f"CASE WHEN {text} SIMILAR TO '{ISO}' THEN epoch_us(TRY_CAST({text} AS TIMESTAMPTZ)) END"
    if declared and declared not in MICROSECONDS:
        value = f"coalesce(epoch_us(try_strptime({text}, {literal(declared)})), {iso})"
        cells.refuse(
            f"{text} IS NOT NULL AND {value} IS NULL",
            f'holds {{}}, which doesn\'t fit the time_format "{declared}".',
            "Mend the cell or the format.",
        )
        return value
    if not cells.first(f"{text} IS NOT NULL AND {iso} IS NULL"):
        return f"epoch_us(TRY_CAST({text} AS TIMESTAMPTZ))"
    return _spelled(cells, text)


def _counted(cells: Cells) -> str | None:
    """SQL for a column of numbers: Unix times, steps, or dates such as 20260324."""
    raw = cells.raw
    if cells.type == "varchar" and not cells.first(f"{raw} != '' AND NOT {raw} SIMILAR TO '\\d{{1,18}}'"):
        number = f"TRY_CAST({raw} AS BIGINT)"
    elif cells.first(f"NOT ({cells.text} SIMILAR TO '{NUMBER}' OR {cells.text} IN {literals(MISSING)})"):
        return None
    else:
        number = f"TRY_CAST({cells.text} AS DECIMAL(28, 7))"
    unit = cells.part.layout.time_format
    if not unit:
        [(low, high)] = cells.db.sql(
            f"SELECT min(size), max(size) FROM (SELECT abs({number}) AS size FROM staged) "
            "WHERE size > 0"
        ).fetchall()
        low, high = low or 0, high or 0
        for pattern, (earliest, latest) in COMPACT_DATES.items():
            date = f"epoch_us(try_strptime({number}::BIGINT::VARCHAR, '{pattern}'))"
            if earliest <= low <= high <= latest and not cells.first(
                f"{number} IS NOT NULL AND ({date} IS NULL OR {number} % 1 != 0)"
            ):
                return date
        unit = next((unit for unit, limit in UNIT_LIMITS.items() if low < limit), "nanoseconds")
        if high >= UNIT_LIMITS[unit]:
            cells.refuse(
                f"abs({number}) >= {UNIT_LIMITS[unit]}",
                f"holds {{}}, although its other times are in {unit}.",
                'Use one unit for all, or name it in the spec: time_format = "milliseconds".',
            )
    scale = MICROSECONDS[unit]
    if scale < 1:
        return f"TRY_CAST(TRY_CAST({number} AS HUGEINT) // 1000 AS BIGINT)"
    return f"try(({number} * {int(scale)})::BIGINT)"


def _spelled(cells: Cells, text: str) -> str:
    """SQL for times that people wrote: a date, then perhaps a clock and an offset."""
    parts = f"regexp_extract({text}, '{CLOCK}', ['date', 'clock', 'half', 'hours', 'minutes'])"
    date = f"regexp_replace({parts}.date, '(st|nd|rd|th)?[-/., ]+', ' ', 'g')"
    day_first, month_first = (
        f"try_strptime({date}, {literals(patterns)})" for patterns in (DAY_FIRST, MONTH_FIRST)
    )
    year_first = rf"regexp_matches({date}, '^\d{{4}}')"
    by_day = cells.first(f"NOT {year_first} AND {day_first} IS NOT NULL AND {month_first} IS NULL")
    by_month = cells.first(f"{month_first} IS NOT NULL AND {day_first} IS NULL")
    if not by_day and not by_month:
        cells.refuse(
            f"{day_first} != {month_first}",
            "holds {}, and no row shows whether the day or the month comes first.",
            SET_THE_FORMAT + '%d/%m/%Y".',
        )
    patterns = NAMED_MONTHS + (DAY_FIRST if by_day else MONTH_FIRST)
    day = f"""CASE WHEN {year_first} THEN try_strptime({date}, '%Y %m %d')
        ELSE try_strptime({date}, {literals(patterns)}) END"""
    clock = f"epoch_us(TRY_CAST(replace(coalesce(nullif({parts}.clock, ''), '0:00'), ',', '.') AS TIME))"
    half_day = 12 * 3600 * 10**6
    clock = f"""CASE lower({parts}.half) WHEN 'am' THEN {clock} % {half_day}
        WHEN 'pm' THEN {clock} % {half_day} + {half_day} ELSE {clock} END"""
    offset = f"""coalesce(TRY_CAST({parts}.hours AS BIGINT) * 60
        + coalesce(TRY_CAST({parts}.hours[1] || {parts}.minutes AS BIGINT), 0), 0) * 60000000"""
    value = f"(epoch_us({day}) + {clock} - {offset})"
    cells.refuse(
        f"{text} IS NOT NULL AND {value} IS NULL",
        "is the time, but holds {}.",
        SET_THE_FORMAT + '%d/%m/%Y %H:%M".',
    )
    return value
