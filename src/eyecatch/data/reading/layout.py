"""How a table's file is written."""

import codecs
import json
from collections.abc import Mapping
from typing import Literal

import duckdb
from pydantic import Field, field_validator

from eyecatch.settings import Settings

LEFT_OUT = "left out"
"""The key, among what files settle, of the rows that were no data."""
MICROSECONDS = {
    "seconds": 1e6,
    "milliseconds": 1e3,
    "microseconds": 1.0,
    "nanoseconds": 1e-3,
    "spreadsheet days": 86400e6,
}


class Layout(Settings):
    """What a file doesn't say about itself. Most files need none of it."""

    columns: list[str] | None = None
    """The names of the columns, for a file with no header."""
    separator: str | None = None
    """What separates cells. Left out: whichever of comma, tab, ";", "|" and "::" fits."""
    encoding: str | None = None
    """The text's encoding, such as "cp1252" or "utf-16". Left out: UTF-8."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers such as 1,234 that could be read either way."""
    time_format: str | None = None
    """A pattern such as "%d/%m/%Y %H:%M", or the unit of numeric times, such as "milliseconds"."""
    sheet: str | None = None
    """Which sheet of a workbook to read, if several have cells."""
    skip_first: int | None = Field(None, ge=0, le=10)
    """The rows below the header that are no data, such as one of units."""
    skip_last: int | None = Field(None, ge=0, le=10)
    """The rows at the end that are no data, such as one of totals."""

    def for_other_files(self, settled: Mapping[str, str] | None = None) -> "Precedent":
        """The layout in which to read files that come later, such as rows to score.

        Save the layout itself and what its files `settled`, and call this when reading.
        """
        above, below = json.loads((settled or {}).get(LEFT_OUT, "[[], []]"))
        keys = self.model_dump(include=set(Layout.model_fields))
        return Precedent(**keys, above=above, below=below)

    @field_validator("columns")
    @classmethod
    def _check_columns(cls, columns: list[str] | None) -> list[str] | None:
        if columns is not None and not 0 < len(columns) == len(set(columns)):
            raise ValueError("give each of the file's columns a name of its own.")
        return columns

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, separator: str | None) -> str | None:
        if separator in ("\\t", "tab"):
            return "\t"
        if separator is not None and (not separator or set(separator) & set('"\r\n\0')):
            raise ValueError(f'{separator!r} can\'t separate cells. Use one such as ";" or "\\t".')
        return separator

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "text".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(
                f'"{encoding}" is not an encoding. Use one such as "cp1252" or "utf-16".'
            ) from None
        return None if codecs.lookup(encoding).name.startswith("utf-8") else encoding

    @field_validator("time_format")
    @classmethod
    def _check_time_format(cls, pattern: str | None) -> str | None:
        if pattern is None or pattern in MICROSECONDS or _is_time_pattern(pattern):
            return pattern
        raise ValueError(
            f'"{pattern}" is not a time format.\n'
            f'Use a pattern such as "%d/%m/%Y %H:%M", or one of: {", ".join(MICROSECONDS)}.'
        )


class Precedent(Layout):
    """How an earlier file was written. A file of another shape is read as it describes itself."""

    above: list[list[str]]
    """The rows that `skip_first` left out of it."""
    below: list[list[str]]
    """The shapes of those that `skip_last` did."""

    def as_plain(self) -> "Precedent":
        """Keep only what may hold for a file in any format."""
        return Precedent(**self.model_dump(exclude={"columns", "separator", "encoding", "decimal"}))


def _is_time_pattern(pattern: str) -> bool:
    try:
        with duckdb.connect() as db:
            db.execute("SELECT try_strptime('', ?)", [pattern])
    except duckdb.Error:
        return False
    return "%" in pattern
