"""What the reader needs from one file or frame, whatever its format."""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa

from eyecatch.data.reading.layout import Layout
from eyecatch.errors import EyecatchError

BATCH_ROWS = 65_536
UNDECODED = re.compile("[\0\udc80-\udcff]")
NAME_THE_ENCODING = (
    'Save it as UTF-8, or name its encoding in the spec, such as encoding = "cp1252" or "utf-16".'
)


class Part(ABC):
    """One file or frame of a table."""

    name: str
    headers: list[str]
    layout: Layout

    @abstractmethod
    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        """Copy the columns at `picks`, in row order, to a temporary table `staged`.

        The column at position 3 is named `c3`.
        """

    @abstractmethod
    def schema(self) -> pa.Schema:
        """The types of all columns, as the part holds them."""

    @abstractmethod
    def batches(self, db: duckdb.DuckDBPyConnection) -> Iterator[pa.RecordBatch]:
        """Stream all columns of the rows that `stage` copies."""

    def place(self, row: int) -> str:
        """Say where a person finds the row at this position."""
        return f"{self.name}, row {row + 1}"


def fold(header: str) -> str:
    """The form in which headers match although their case and spacing differ."""
    return " ".join(header.casefold().split())


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path, encoding: str | None = None) -> pa.NativeFile:
    """Open a file as a stream of uncompressed UTF-8."""
    stream = pa.input_stream(path, compression="gzip" if is_gzipped(path) else None)
    return pa.transcoding_input_stream(stream, encoding or "utf-8", "utf-8")


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Stream a text file's lines, with their ends."""
    try:
        stream = open_bytes(path, encoding)
        with io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="") as text:
            for number, line in enumerate(text, 1):
                if UNDECODED.search(line):
                    cause = f"{path.name}, line {number}: this isn't {encoding or 'UTF-8'} text."
                    raise EyecatchError(cause, NAME_THE_ENCODING)
                yield line
    except UnicodeError:
        raise EyecatchError(f"{path.name} isn't {encoding} text.", NAME_THE_ENCODING) from None
    except OSError as error:
        raise unreadable(path.name, error) from None


def unreadable(name: str, error: Exception) -> EyecatchError:
    reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
    return EyecatchError(
        f"{name} can't be read: {reason}.", "Check that it is whole and that you may read it."
    )
