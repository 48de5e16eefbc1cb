"""Splitting delimited text into records, and finding its separator and header."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from eyecatch.errors import EyecatchError

# In order of preference when several fit: a comma is the likeliest to be part of a cell.
SEPARATORS = ("\t", "::", ";", "|", ",")
# Writers of these always quote properly. With other separators, a quote may be mere text.
ALWAYS_QUOTED = (",", ";")
BLANKS = " \t\r\n"
MAX_CELL = 16 * 2**20


class Record(NamedTuple):
    """The cells of one row, and the lines that it spans, counted from 1."""

    line: int
    last_line: int
    cells: list[str]


class MalformedError(Exception):
    """Text that can't be split into rows of equal width."""

    def __init__(self, line: int, cause: str, fix: str) -> None:
        self.line, self.cause, self.fix = line, cause, fix

    def in_file(self, name: str) -> EyecatchError:
        return EyecatchError(f"{name}, line {self.line}: {self.cause}", self.fix)


def split(
    lines: Iterable[str], separator: str, *, quoted: bool = True, strict: bool = False
) -> Iterator[Record]:
    """Stream the records that have anything in them."""
    csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
    # The csv module splits on one character only, and text never holds a NUL.
    long = len(separator) > 1
    reader = csv.reader(
        (line.replace(separator, "\0") for line in lines) if long else lines,
        delimiter="\0" if long else separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=quoted,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            if long:
                cells = [cell.replace("\0", separator) for cell in cells]
            if "".join(cells).strip(BLANKS):
                yield Record(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise MalformedError(
            line,
            "a cell opens with a quote, but doesn't end with one.",
            'Put quotes around the whole cell, and double those inside it: "5"" nails".',
        ) from None


def usual_width(records: Iterable[Record]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many records have it."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def find_separator(head: list[str]) -> str:
    """Choose the separator that splits the largest share of a file's first lines alike."""

    def share(separator: str, quoted: bool) -> float:
        records = list(split(head, separator, quoted=quoted))
        return usual_width(records)[1] / max(len(records), 1)

    def fit(separator: str) -> float:
        return max(share(separator, True), share(separator, separator in ALWAYS_QUOTED))

    best = max(SEPARATORS, key=fit)
    return best if fit(best) else ","


def find_header(head: list[Record]) -> Record:
    """Pick the header from a file's first records, past a title or comments above it."""
    width, _ = usual_width(head)
    for record in head:
        filled = sum(bool(cell.strip()) for cell in record.cells)
        is_title = (
            bool(record.cells[0].strip()) or filled == 1 < width - 1
        ) and filled <= width / 2
        is_comment = record.cells[0].startswith("#") and len(record.cells) != width
        if not (is_title or is_comment):
            return record
    return head[0]
