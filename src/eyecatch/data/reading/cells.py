"""The columns that a caller asks for, and their cells before conversion."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import duckdb

from eyecatch.data.reading.database import literals
from eyecatch.data.reading.part import Part
from eyecatch.errors import EyecatchError

INTEGER_TYPES = {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
} | {"hugeint"}
FRACTION_TYPES = {"float", "double", "decimal"}
# How spreadsheets, databases, R and pandas write that a value is missing.
MISSING = ("n/a", "N/A", "#N/A", "NA", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "\\N")
PADDING = r"[\s\pZ\x{200B}\x{FEFF}]"


class Role(Enum):
    """What a column means, which settles how its cells are read."""

    ID = "id"
    """VARCHAR: the exact text, trimmed."""
    CATEGORY = "category"
    """VARCHAR: trimmed text, with n/a as NULL."""
    NUMBER = "number"
    """DOUBLE: finite, or NULL."""
    TIME = "time"
    """BIGINT: microseconds since 1970, in UTC. A plain counter is taken as seconds."""
    LABEL = "label"
    """TINYINT: 0 or 1."""
    SPLIT = "split"
    """TINYINT: 0, 1 and 2 for train, valid and test."""
    TEXT = "text"
    """VARCHAR: trimmed text."""


@dataclass(frozen=True)
class Column:
    """A column to read: `name` is the user's header, and `alias` our own SQL identifier.

    One that isn't `required` may be absent, and is then all NULL. Without `blank`, a blank cell is
    an error. So is a blank time in a required column.
    """

    alias: str
    name: str
    role: Role
    required: bool = True
    blank: bool = True


class Cell(NamedTuple):
    """One cell, to show in a message."""

    row: int
    text: str


@dataclass(frozen=True)
class Cells:
    """One column of the table `staged`: `raw` is its name there, and `type` its DuckDB type."""

    db: duckdb.DuckDBPyConnection
    part: Part
    column: Column
    raw: str
    type: str

    @property
    def is_numeric(self) -> bool:
        return self.type in INTEGER_TYPES | FRACTION_TYPES

    @cached_property
    def text(self) -> str:
        """SQL for the trimmed text, which is NULL for a blank."""
        raw = f"CAST({self.raw} AS VARCHAR)"
        if self.is_numeric:
            return raw
        if self.type == "blob":
            raw = f"coalesce(try(decode({self.raw})), hex({self.raw}))"
        # Most cells begin and end with visible ASCII, and are spared the regular expression.
        bare = f"{raw} >= '!' AND {raw} < '~' AND ascii({raw}[-1]) BETWEEN 33 AND 126"
        trimmed = f"regexp_replace({raw}, '^{PADDING}+|{PADDING}+$', '', 'g')"
        padded = f"CASE WHEN {bare} THEN false ELSE {trimmed} != {raw} END"
        return f"nullif({raw if self._find(padded) is None else trimmed}, '')"

    @property
    def filled(self) -> str:
        """SQL for whether a cell is neither blank nor a word for "missing"."""
        return f"coalesce({self.text} NOT IN {literals(MISSING)}, false)"

    def first(self, condition: str) -> Cell | None:
        """Find the first cell for which an SQL `condition` holds."""
        if (row := self._find(condition)) is None:
            return None
        [(text,)] = self.db.sql(f"SELECT {self.text} FROM staged WHERE rowid = {row}").fetchall()
        return Cell(row, text or "")

    def _find(self, condition: str) -> int | None:
        found = self.db.sql(f"SELECT rowid FROM staged WHERE {condition} LIMIT 1").fetchall()
        return found[0][0] if found else None

    def derive(self, **expressions: str) -> list[str]:
        """Compute costly expressions once, and return the names of the columns that hold them."""
        names = [f"{self.column.alias}_{self.raw}_{name}" for name in expressions]
        added = ", ".join(map("{} AS {}".format, expressions.values(), names))
        self.db.execute(f"CREATE OR REPLACE TEMP TABLE staged AS SELECT *, {added} FROM staged")
        return names

    def error(self, cell: Cell, problem: str, fix: str) -> EyecatchError:
        """Describe a faulty cell. `{}` in `problem` stands for its text."""
        text = cell.text if len(cell.text) <= 60 else cell.text[:57] + "..."
        problem = problem.replace("{}", f'"{text}"', 1)
        place = self.part.place(cell.row)
        return EyecatchError(f'{place}: column "{self.column.name}" {problem}', fix)

    def refuse(self, condition: str, problem: str, fix: str) -> None:
        """Raise an error about the first cell, if any, for which `condition` holds."""
        if cell := self.first(condition):
            raise self.error(cell, problem, fix)
