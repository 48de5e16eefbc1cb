"""The DuckDB connection, and the safe ways to put text into its SQL."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from eyecatch.data.memory import LIMIT, memory_limit
from eyecatch.errors import EyecatchError
from eyecatch.formatting import size

# DuckDB overshoots its own limit, and Python, Arrow and NumPy need room beside it.
DATABASE_SHARE, BESIDE = 0.85, 170 << 20
THREAD_BYTES = 128 << 20


@contextmanager
def connect(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open an empty database that spills to `scratch` and never reaches for the network."""
    scratch.mkdir(parents=True, exist_ok=True)
    own = int((limit := memory_limit()) * DATABASE_SHARE) - BESIDE
    db = duckdb.connect(
        config={
            "temp_directory": str(scratch),
            "memory_limit": f"{own}B",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    with db:
        [(threads,)] = db.execute("SELECT current_setting('threads')").fetchall()
        db.execute(f"SET threads = {min(threads, own // THREAD_BYTES)}")
        try:
            yield db
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            cause = str(error).partition("\n")[0]
            # DuckDB also says that it is out of memory when there is no disk left to spill to.
            if isinstance(error, duckdb.IOException) or "offload" in cause:
                raise OSError(cause) from error
            raise EyecatchError(
                f"this table can't be prepared within the memory limit of {size(limit)}.",
                f"Raise it with --memory, or with ${LIMIT}.",
            ) from error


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
