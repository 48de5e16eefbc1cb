"""The columns that a caller asks for, and their cells before conversion."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import duckdb

from eyecatch.data.reading.part import Part
from eyecatch.errors import EyecatchError

INTEGER_TYPES = {
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
} | {"hugeint"}
FRACTION_TYPES = {"float", "double", "decimal"}
# How spreadsheets, databases, R and pandas write that a value is missing.
MISSING = ("", "n/a", "N/A", "#N/A", "NA", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "\\N")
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

    @property
    def text(self) -> str:
        """SQL for the trimmed text, which is NULL for a blank."""
        raw = self.raw
        if self.type == "blob":
            return f"nullif(coalesce(try(decode({raw})), hex({raw})), '')"
        if self.type != "varchar":
            return f"nullif(trim({raw}::VARCHAR), '')"
        # Most cells begin and end with visible ASCII, and are spared the regular expression.
        return f"""(CASE WHEN ascii({raw}) BETWEEN 33 AND 126 AND ascii({raw}[-1]) BETWEEN 33 AND 126
            THEN {raw} ELSE nullif(regexp_replace({raw}, '^{PADDING}+|{PADDING}+$', '', 'g'), '')
            END)"""

    def first(self, condition: str) -> Cell | None:
        """Find the first cell for which an SQL `condition` holds."""
        [(row,)] = self.db.sql(f"SELECT min(rowid) FROM staged WHERE {condition}").fetchall()
        if row is None:
            return None
        [(text,)] = self.db.sql(f"SELECT {self.text} FROM staged WHERE rowid = {row}").fetchall()
        return Cell(row, text or "")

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
