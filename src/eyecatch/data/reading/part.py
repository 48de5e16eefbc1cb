"""What the reader needs from one file or frame, whatever its format."""

import errno
import io
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile

import duckdb
import pyarrow as pa

from eyecatch.data.reading.layout import Layout
from eyecatch.errors import EyecatchError

BATCH_ROWS = 65_536
BLOCK_BYTES = 2**20
LONGEST_LINE, MOST_COLUMNS = 16 << 20, 10_000
# How spreadsheets, databases, R and pandas write that a value is missing.
MISSING = ("n/a", "N/A", "#N/A", "NA", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "\\N")
UNDECODED = re.compile("[\udc80-\udcff]")
NAME_THE_ENCODING = (
    'Save it as UTF-8, or name its encoding in the spec, such as encoding = "cp1252" or "utf-16". '
    '"data init" takes --encoding.'
)


class Part(ABC):
    """One file or frame of a table."""

    name: str
    headers: list[str]
    layout: Layout
    above: Sequence[list[str]] = ()
    below: Sequence[list[str]] = ()
    """The rows left out before and after the data, once it has been read."""

    @abstractmethod
    def stage(self, db: duckdb.DuckDBPyConnection, picks: Sequence[int]) -> None:
        """Copy the columns at `picks`, in row order, to a temporary table `staged`.

        The column at position 3 is named `c3`.
        """

    @abstractmethod
    def schema(self) -> pa.Schema:
        """The types of all columns, as the part holds them."""

    def batches(self, db: duckdb.DuckDBPyConnection) -> Iterator[pa.RecordBatch]:
        """Stream all columns of the rows that `stage` copies."""
        self.stage(db, range(len(self.headers)))
        yield from db.sql("FROM staged").to_arrow_reader(BATCH_ROWS)

    def head(self, db: duckdb.DuckDBPyConnection) -> pa.Table:
        """The first rows, up to `BATCH_ROWS` of them."""
        batches = [batch.rename_columns(self.headers) for batch in islice(self.batches(db), 1)]
        return pa.Table.from_batches(batches) if batches else self.schema().empty_table()

    def place(self, row: int) -> str:
        """Say where a person finds the row at this position."""
        return f"{self.name}, row {row + 1}"

    def own_mark(self, position: int) -> str | None:
        """Return the decimal mark of a column whose text the part itself wrote."""
        return None

    def hint(self, row: int, rows: int, text: str) -> str:
        """Say what else a faulty cell may be, by where its row is among all."""
        return ""


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise EyecatchError(
            f"{name} has {columns:,} columns, over the limit of {MOST_COLUMNS:,}.",
            "Check its line ends, or export only the columns that the spec names.",
        )


def fold(header: str) -> str:
    """The form in which headers match although their case and spacing differ."""
    return " ".join(header.casefold().replace("_", " ").split())


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path, encoding: str | None = None) -> pa.NativeFile:
    """Open a file as a stream of uncompressed UTF-8."""
    stream = pa.input_stream(path, compression="gzip" if is_gzipped(path) else None)
    return pa.transcoding_input_stream(stream, encoding or "utf-8", "utf-8")


@contextmanager
def plain_text(db: duckdb.DuckDBPyConnection, path: Path, encoding: str | None) -> Iterator[Path]:
    """Lend the file as uncompressed UTF-8, which DuckDB reads in parallel."""
    if not encoding and not is_gzipped(path):
        yield path
        return
    [(scratch,)] = db.sql("SELECT current_setting('temp_directory')").fetchall()
    with NamedTemporaryFile(dir=scratch) as copy:
        with _reporting_faults(path, encoding), open_bytes(path, encoding) as stream:
            shutil.copyfileobj(stream, copy, BLOCK_BYTES)
        copy.flush()
        yield Path(copy.name)


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Stream a text file's lines, with their ends."""
    with (
        _reporting_faults(path, encoding),
        io.TextIOWrapper(
            open_bytes(path, encoding), "utf-8-sig", "surrogateescape", newline=""
        ) as text,
    ):
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if "\0" in line or (not line.isascii() and UNDECODED.search(line)):
                cause = f"{path.name}, line {number}: this isn't {encoding or 'UTF-8'} text."
                if "\0" in line:
                    cause += " It holds a NUL byte."
                raise EyecatchError(cause, NAME_THE_ENCODING, key="encoding")
            if len(line) > LONGEST_LINE:
                raise EyecatchError(
                    f"{path.name}, line {number}: it is over the limit of {LONGEST_LINE >> 20} Mi "
                    "characters.",
                    "Give each row a line of its own.",
                )
            yield line


def contains(path: Path, encoding: str | None, character: bytes) -> bool:
    with _reporting_faults(path, encoding), open_bytes(path, encoding) as stream:
        return any(character in block for block in iter(lambda: stream.read(BLOCK_BYTES), b""))


@contextmanager
def _reporting_faults(path: Path, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise EyecatchError(
            f"{path.name} isn't {encoding} text.", NAME_THE_ENCODING, key="encoding"
        ) from None
    except OSError as error:
        if error.errno == errno.ENOSPC:  # The scratch folder is at fault, not the file.
            raise
        raise unreadable(path.name, error) from None


def unreadable(name: str, error: object) -> EyecatchError:
    reason = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
    return EyecatchError(
        f"{name} can't be read: {reason}.", "Check that it is whole and that you may read it."
    )
