"""The DuckDB connection, and the safe ways to put text into its SQL."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from eyecatch.data.storage import machine_memory

# DuckDB overshoots its limit, and Arrow, NumPy and the page cache need room beside it.
MEMORY_SHARE = 0.25


@contextmanager
def connect(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open an empty database that spills to `scratch` and never reaches for the network."""
    scratch.mkdir(parents=True, exist_ok=True)
    db = duckdb.connect(
        config={
            "temp_directory": str(scratch),
            "memory_limit": f"{int(machine_memory() * MEMORY_SHARE)}B",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    with db:
        try:
            yield db
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise OSError(str(error).partition("\n")[0]) from error


def literal(text: str) -> str:
    """Quote `text` as an SQL string."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def literals(texts: Iterable[str]) -> str:
    """Quote `texts` as an SQL list."""
    return f"[{', '.join(map(literal, texts))}]"


def matches(text: str, pattern: str) -> str:
    """SQL for whether all of the SQL expression `text` fits a regular expression."""
    return f"regexp_full_match({text}, {literal(pattern)})"


def path_literal(path: Path) -> str:
    """Quote a path so that DuckDB sees no pattern, home folder or URL in it."""
    return literal(glob.escape(str(path.absolute())))
