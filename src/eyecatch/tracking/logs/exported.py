"""Curves as CSV, a point a row, and back again exactly."""

import csv
import math
import struct
from collections.abc import Iterable
from typing import TextIO

from eyecatch.errors import EyecatchError
from eyecatch.tracking.curves import Curves

HEADER = "metric,step,value,time"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
"""A spreadsheet keeps these as text after an apostrophe, which is then one of them too."""


def write_csv(curves: Curves, file: TextIO) -> None:
    file.write(HEADER + "\n")
    for metric in curves.metrics():
        name = f"'{metric}" if metric.startswith(FORMULA_STARTS) else metric
        if any(character in name for character in ',;"\t\r\n'):
            name = '"' + name.replace('"', '""') + '"'
        file.writelines(
            f"{name},{step},{value!r},{'' if math.isnan(time) else repr(time)}\n"
            for step, time, value in curves.read(metric).tolist()
        )


def read_csv(lines: Iterable[str], curves: Curves, source: str) -> None:
    """Read the lines after the header."""
    rows = csv.reader(lines)
    try:
        for name, step, value, time in filter(any, rows):
            curves.add(name.removeprefix("'"), int(step), float(value), float(time or "nan"))
    except (ValueError, csv.Error, struct.error) as error:
        raise EyecatchError(
            f"{source}, line {rows.line_num + 1}: {error}.",
            "Each row needs a name, a whole step, a value, and a Unix time or an empty cell.",
        ) from None
