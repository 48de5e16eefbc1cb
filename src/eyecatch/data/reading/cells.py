"""The columns that a caller asks for, and their cells before conversion."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import duckdb

from eyecatch.data.reading.database import literals
from eyecatch.data.reading.part import MISSING, Part
from eyecatch.errors import EyecatchError

INTEGER_TYPES = {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
} | {"hugeint"}
FRACTION_TYPES = {"float", "double", "decimal"}
LIST_TYPES = {"list", "array"}
# White space of every script, the zero-width space and the byte-order mark.
PADDING_CHARACTERS = "\t\n\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)
PADDING = f"[{PADDING_CHARACTERS}]"


class Role(Enum):
    """What a column means, which settles how its cells are read."""

    ID = "id"
    """VARCHAR: the exact text, trimmed."""
    IDS = "ids"
    """VARCHAR: the last ids of a list, joined by `JOINT`."""
    CATEGORY = "category"
    """VARCHAR: trimmed text, with n/a as NULL."""
    CATEGORIES = "categories"
    """VARCHAR: the distinct ones, trimmed, sorted and joined by the column's separator."""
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
    separator: str = ""
    """Of the values in a cell, for `Role.CATEGORIES` and `Role.IDS`."""
    longest: int = 0
    """The most ids that a cell of `Role.IDS` keeps."""
    digits: int | None = None
    """The width that zeros bring an id of digits to."""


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
    settled: dict[str, str]
    """By alias, the day order or decimal mark that earlier files showed. This one adds its own."""

    @property
    def is_numeric(self) -> bool:
        return self.type in INTEGER_TYPES | FRACTION_TYPES

    @property
    def written(self) -> str:
        """SQL for the cells as text."""
        if self.type == "blob":
            return f"coalesce(try(decode({self.raw})), hex({self.raw}))"
        return f"CAST({self.raw} AS VARCHAR)"

    @property
    def trimmed(self) -> str:
        """SQL for the text without padding. It is slow, so it suits a few cells."""
        return f"regexp_replace({self.written}, '^{PADDING}+|{PADDING}+$', '', 'g')"

    @property
    def filled(self) -> str:
        """SQL for whether a cell is neither blank nor a word for "missing"."""
        return f"coalesce({self.trimmed} NOT IN {literals(('', *MISSING))}, false)"

    @cached_property
    def text(self) -> str:
        """SQL for the trimmed text, which is NULL for a blank. It suits a whole column."""
        text = self.written
        if self.is_numeric:
            return text
        padded = f"CASE WHEN {self._bare} THEN false ELSE {self.trimmed} != {text} END"
        return f"nullif({self.trimmed if not self.is_tidy and self.first(padded) else text}, '')"

    @cached_property
    def is_tidy(self) -> bool:
        """Whether no cell has a plus, or anything but plain ASCII at its ends."""
        return not self.first(f"NOT ({self._bare}) OR contains({self.written}, '+')")

    @property
    def _bare(self) -> str:
        text = self.written
        ends = f"{text} >= '!' AND {text} < '~' AND ascii({text}[-1]) BETWEEN 33 AND 126"
        return f"{text} = '' OR {ends}"

    def first(self, condition: str) -> Cell | None:
        """Find the first cell for which an SQL `condition` holds."""
        found = self.db.sql(f"SELECT rowid, {self.trimmed} FROM staged WHERE {condition} LIMIT 1")
        return next((Cell(row, text or "") for row, text in found.fetchall()), None)

    def derive(self, **expressions: str) -> list[str]:
        """Compute costly expressions once, and return the names of the columns that hold them."""
        names = [f"{self.column.alias}_{self.raw}_{name}" for name in expressions]
        added = ", ".join(map("{} AS {}".format, expressions.values(), names))
        query = f"SELECT *, {added} FROM staged ORDER BY rowid"
        self.db.execute(f"CREATE OR REPLACE TEMP TABLE staged AS {query}")
        return names

    def error(self, cell: Cell, problem: str, fix: str) -> EyecatchError:
        """Describe a faulty cell. `{}` in `problem` stands for its text."""
        text = cell.text if len(cell.text) <= 60 else cell.text[:57] + "..."
        problem = problem.replace("{}", f'"{text}"', 1)
        place = self.part.place(cell.row)
        [(rows,)] = self.db.sql("SELECT count(*) FROM staged").fetchall()
        fix = f"{fix} {self.part.hint(cell.row, rows, text)}".strip()
        return EyecatchError(f'{place}: column "{self.column.name}" {problem}', fix)

    def refuse(self, condition: str, problem: str, fix: str) -> None:
        """Raise an error about the first cell, if any, for which `condition` holds."""
        if cell := self.first(condition):
            raise self.error(cell, problem, fix)
