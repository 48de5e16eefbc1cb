"""From what a user names to the files and frames that hold a table."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import duckdb

from eyecatch.data.reading.delimited import open_delimited
from eyecatch.data.reading.json_lines import JsonLines
from eyecatch.data.reading.layout import Layout, Precedent
from eyecatch.data.reading.part import Part, check_width, open_bytes, unreadable
from eyecatch.data.reading.typed import Frame, Parquet
from eyecatch.errors import EyecatchError, suggest

JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^\n]*"\s*:')
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
OTHER_FORMATS = {
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"ARROW1\0": "an Arrow or Feather file",
}


class Table(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Table


def find_files(patterns: Sequence[str], base: Path) -> list[Path]:
    """Expand paths and globs relative to `base`. A file that several match is listed once."""
    files: dict[Path, Path] = {}
    for pattern in patterns:
        for path in _expand(os.path.expanduser(pattern), base):  # noqa: PTH111
            files.setdefault(path.resolve(), path)
    if not files:
        raise EyecatchError("the list of files is empty.", "Name at least one file.")
    return list(files.values())


def _expand(pattern: str, base: Path) -> list[Path]:
    path = base / pattern
    if path.is_dir():
        raise EyecatchError(
            f"{path} is a folder.", f'Name the files in it, such as "{Path(pattern) / "*.csv"}".'
        )
    if path.is_file():
        return [path]
    if path.exists():
        raise EyecatchError(f"{path} is a pipe or a device.", "Save the rows to a file first.")
    # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
    matches = sorted(glob.glob(pattern, root_dir=base, recursive=True))  # noqa: PTH207
    if files := [base / match for match in matches if (base / match).is_file()]:
        return files
    nearby = sorted(entry.name for entry in path.parent.glob("[!.]*") if entry.is_file())
    raise EyecatchError(f"no file matches {path}.", suggest(path.name, nearby) or "Check the path.")


def files_of(source: Source) -> list[Path]:
    """List the files that `source` names, which for a frame are none."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, Sequence) and all(isinstance(s, str | os.PathLike) for s in source):
        return find_files([os.fspath(path) for path in source], Path())
    return []


def open_parts(db: duckdb.DuckDBPyConnection, source: Source, layout: Layout) -> list[Part]:
    """Open each file of `source` in the format that its first bytes show."""
    if paths := files_of(source):
        parts = [_open_file(db, path, layout) for path in paths]
        if len({path.name for path in paths}) < len(paths):
            for part, path in zip(parts, paths, strict=True):
                part.name = str(path)
    else:
        parts = [Frame(source, _self_describing(layout))]
    for part in parts:
        check_width(part.name, len(part.headers))
    return parts


def _open_file(db: duckdb.DuckDBPyConnection, path: Path, layout: Layout) -> Part:
    try:
        with open_bytes(path) as stream:
            start = stream.read(4096)
    except OSError as error:
        raise unreadable(path.name, error) from None
    if start.startswith(b"PAR1\x15"):
        return Parquet(path, _self_describing(layout))
    if JSON_START.match(start):
        return JsonLines(db, path, _self_describing(layout))
    if start.startswith(WORKBOOK_STARTS):
        from eyecatch.data.reading.workbook import Workbook  # Few files need its library.

        return Workbook(path, layout)
    for magic, kind in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise EyecatchError(f"{path.name} is {kind}.", "Save the table as CSV or Parquet.")
    return open_delimited(path, layout)


def _self_describing(layout: Layout) -> Layout:
    return layout.as_plain() if isinstance(layout, Precedent) else layout
