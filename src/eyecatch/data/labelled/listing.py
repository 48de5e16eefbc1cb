"""Which files a folder or a list names, and of which classes they are."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import duckdb

from eyecatch.data.labelled.spec import ClassesSpec
from eyecatch.data.reading import Column, Layout, Role, Source, files_of, read_table
from eyecatch.errors import EyecatchError
from eyecatch.media import AUDIO, IMAGE, Modality, walk_media


class Listed(NamedTuple):
    """One file."""

    path: Path
    name: str
    """Its path as the user knows it: from the folder that was named, or as the list has it."""
    label: str | None = None
    kept: str | None = None
    """Its cell in a list's column to slice by."""


def modality_of(path: Path) -> Modality | None:
    return next((m for m in (IMAGE, AUDIO) if path.suffix.lower() in m.suffixes), None)


def as_text(name: object) -> str:
    """Spell out the bytes of a file's name that aren't UTF-8, which no table could hold."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


def list_folder(folder: Path, modalities: Iterable[Modality], *, labelled: bool) -> list[Listed]:
    """List the files at any depth. If `labelled`, the first folder on the way is the class."""
    found = []
    for path in (path for each in modalities for path in walk_media(each, folder)):
        inner = path.relative_to(folder)
        if labelled and len(inner.parts) == 1:
            raise EyecatchError(
                f"{path} is in no class's folder.",
                f"Make a folder in {folder} for each class, or list the files and their classes.",
            )
        found.append(Listed(path, as_text(inner), as_text(inner.parts[0]) if labelled else None))
    if not found:
        nouns = " or ".join(f"{each.noun}s" for each in modalities)
        raise EyecatchError(f"{folder} holds no {nouns}.", "Check the path.")
    named = {each.path.relative_to(folder).parts[0] for each in found}
    for inner in sorted(folder.glob("[!._]*/")) if labelled else ():
        if inner.name not in named and (stray := next(inner.rglob("[!.]*.*"), None)):
            suffixes = ", ".join(sorted(s for each in modalities for s in each.suffixes))
            raise EyecatchError(
                f'the class "{inner.name}" would be lost: it has only files such as {stray.name}.',
                f"Convert them to one of {suffixes}, or move the folder away.",
            )
    return found


def read_list(
    db: duckdb.DuckDBPyConnection,
    source: Source,
    spec: ClassesSpec,
    layout: Layout,
    *,
    labelled: bool,
    keep: str | None = None,
) -> list[Listed]:
    """Read a table of paths. Those of a frame are relative to the current folder."""
    columns = [Column("name", spec.file, Role.TEXT, blank=False)]
    columns += [Column("label", spec.label, Role.ID, blank=False)] if labelled else []
    columns += [] if keep is None else [Column("kept", keep, Role.CATEGORY)]
    tables: list[tuple[Source, Path]] = [(file, file.parent) for file in files_of(source)]
    found = []
    for table, folder in tables or [(source, Path())]:
        read_table(db, "listed", table, layout, columns)
        rows = db.sql("SELECT * EXCLUDE (row) FROM listed ORDER BY row").to_arrow_table()
        found += [Listed(_locate(row["name"], folder), **row) for row in rows.to_pylist()]
    return found


def _locate(name: str, folder: Path) -> Path:
    path = folder / os.path.expanduser(name)  # noqa: PTH111 - Path's raises on "~nobody"
    # A list that was made on Windows has backslashes.
    return folder / name.replace("\\", "/") if "\\" in name and not path.exists() else path
