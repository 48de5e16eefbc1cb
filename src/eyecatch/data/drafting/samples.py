"""A table's first cells, as text to guess from."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from eyecatch.data.reading import LABELS, MISSING, Layout, connect, first_rows
from eyecatch.data.reading.grid import CELLS_AT_ONCE
from eyecatch.data.reading.numbers import NO_NUMBER
from eyecatch.errors import EyecatchError

SAMPLE_ROWS = 50_000
NUMBER = re.compile(r"[-+]?(\d{1,3}([.,' ]\d{3})+|\d*)[.,]?\d+([eE][-+]?\d+)?")
DATE = re.compile(r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Z][a-z]+[- ]\d{2,4})([T ,].*)?")


@dataclass(eq=False)
class Sample:
    """A column's name, and its first cells as text, with "" for a missing one."""

    name: str
    cells: list[str]
    nested: bool = False

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells) - {""}

    @cached_property
    def words(self) -> str:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower()
        return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced))

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(rf"\b({pattern})\b", self.words))

    def all_fit(self, pattern: str | re.Pattern[str]) -> bool:
        return bool(self.values) and all(map(re.compile(pattern).fullmatch, self.values))

    @cached_property
    def numbers(self) -> np.ndarray:
        """The cells as numbers, with NaN for all others. It is exact enough to guess from."""
        plain = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?").fullmatch
        return np.array([float(c.replace(",", ".")) if plain(c) else np.nan for c in self.cells])

    @property
    def label_codes(self) -> list[int | None]:
        return [LABELS.get(cell.lower().removesuffix(".0")) for cell in self.cells]

    def is_binary(self) -> bool:
        return any(set(self.label_codes) <= {negative, 1} for negative in (0, -1))

    def is_rating(self) -> bool:
        whole_scale = 1 < len(self.values) <= 21
        return whole_scale and bool(((self.numbers >= 0) & (self.numbers <= 10)).all())

    def is_time(self) -> bool:
        """Whether the values alone show it: dates, or Unix times from 1990 to 2040."""
        unix = self.all_fit(r"([6-9]|1\d|2[01])\d{8}(\d{3}){0,3}(\.\d+)?")
        return "" not in self.cells and (unix or self.all_fit(DATE))


def read_samples(path: Path | str, layout: Layout) -> tuple[list[Sample], bool, bool]:
    """Read the first rows, and say whether there is no header and whether they are all the rows."""
    with TemporaryDirectory() as scratch, connect(Path(scratch)) as db:
        table = first_rows(db, path, layout)
    if not len(table):
        raise EyecatchError(f"{path} has no rows.", "Give a table with at least one row.")
    whole, table = (
        len(table) <= min(SAMPLE_ROWS, CELLS_AT_ONCE // table.num_columns - 1),
        table[:SAMPLE_ROWS],
    )
    columns = []
    for name, array in zip(table.column_names, table.columns, strict=True):
        cells = ["" if value is None else str(value).strip() for value in array.to_pylist()]
        cells = ["" if cell in MISSING else cell for cell in cells]
        if all(NUMBER.fullmatch(c) or c.lower() in ("", *NO_NUMBER) for c in set(cells)):
            figures = [cell if cell.lower() not in NO_NUMBER else "" for cell in cells]
            cells = figures if any(figures) else cells
        columns.append(Sample(name.strip(), cells, pa.types.is_nested(array.type)))
    headerless = not layout.columns and _header_is_data(columns)
    if headerless:
        columns = [Sample(f"column_{n}", [c.name, *c.cells]) for n, c in enumerate(columns, 1)]
    return columns, headerless, whole


def _header_is_data(columns: list[Sample]) -> bool:
    def is_value(text: str) -> bool:
        return bool(NUMBER.fullmatch(text) or DATE.fullmatch(text))

    if [column.name for column in columns] == [str(n) for n in range(len(columns))]:
        return False  # As pandas names them.
    typed = [c for c in columns if c.name and (c.all_fit(NUMBER) or c.all_fit(DATE))]
    if typed:
        return all(is_value(column.name) or column.name in MISSING for column in typed)
    return sum(is_value(c.name) or c.name in c.values for c in columns) > len(columns) / 2
