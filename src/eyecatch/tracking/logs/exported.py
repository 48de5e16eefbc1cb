"""Curves as CSV, a point a row, and back again exactly."""

import csv
import math
import struct
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TextIO

from eyecatch.errors import EyecatchError
from eyecatch.formatting import csv_text
from eyecatch.tracking.curves import Curves

if TYPE_CHECKING:
    from numpy.typing import NDArray

HEADER = "metric,step,value,time"


def write_csv(curves: Curves, file: TextIO) -> None:
    file.write(HEADER + "\n")
    for metric in curves.metrics():
        file.writelines(csv_lines(csv_text(metric), curves.read(metric)))


def csv_lines(start: str, points: "NDArray[Any]") -> Iterator[str]:
    """Yield a line for each point, whose first cells are `start`."""
    for step, time, value in points.tolist():
        yield f"{start},{step},{value!r},{'' if math.isnan(time) else repr(time)}\n"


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
