"""The folder that holds all datasets and runs, and how things get into it whole or not at all."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from eyecatch.errors import EyecatchError

FORMAT = 2
MAX_FOLDER_NAME = 240

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Workspace:
    """Where things are stored. Nothing is created until something is written."""

    root: Path

    @classmethod
    def locate(cls, folder: Folder = None) -> "Workspace":
        """Use `folder`, else `$EYECATCH_WORKSPACE`, else `./eyecatch-workspace`."""
        chosen = folder or os.environ.get("EYECATCH_WORKSPACE") or "eyecatch-workspace"
        return cls(Path(chosen).expanduser().resolve())

    @property
    def datasets(self) -> Path:
        return self.root / "datasets"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def images(self) -> Path:
        return self.root / "images"

    @property
    def uploads(self) -> Path:
        return self.root / "uploads"

    def scratch(self) -> AbstractContextManager[Path]:
        """Lend an empty folder."""
        return _scratch_in(self.root / "scratch", "")

    def discard(self, folder: Path) -> None:
        """Remove a stored folder in one step, so that a kill never leaves half of it."""
        with self.scratch() as scratch:
            folder.rename(scratch / "discarded")


def beside(target: Path) -> AbstractContextManager[Path]:
    """Lend a hidden, empty folder, from which a draft can be renamed to a place of the user's."""
    return _scratch_in(target.parent, ".eyecatch-")


@contextmanager
def _scratch_in(parent: Path, prefix: str) -> Iterator[Path]:
    """A lock stands for each folder's process. Those that killed ones left behind are cleared."""
    parent.mkdir(parents=True, exist_ok=True)
    for leftover in parent.glob(f"{prefix}{'[0-9a-f]' * 32}*"):
        with suppress(OSError), FileLock(leftover.with_suffix(".lock"), timeout=0):
            _clear(leftover.with_suffix(""))
    folder = parent / f"{prefix}{uuid.uuid4().hex}"
    with FileLock(folder.with_suffix(".lock")):
        try:
            folder.mkdir()
            yield folder
        finally:
            _clear(folder)


def _clear(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.with_suffix(".lock").unlink(missing_ok=True)


def folder_name(name: str) -> str:
    """Turn any name into one harmless path component, so that `../x` stays text."""
    if not name.strip() or not name.isprintable():
        raise EyecatchError(
            f"{name!r} can't be a name.", "Use visible characters on one line.", key="name"
        )
    escaped = quote(name, safe="").replace(".", "%2E")
    if len(escaped) > MAX_FOLDER_NAME:
        raise EyecatchError(
            f'the name "{name[:40]}..." is too long.', "Use a shorter one.", key="name"
        )
    return escaped


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(draft: Path, target: Path) -> None:
    """Move a finished folder into place. Raises `OSError` if a full one is already there."""
    for path in draft.rglob("*"):
        _flush(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.rename(target)


@contextmanager
def replacing(target: Path, within: Path | None = None) -> Iterator[Path]:
    """Lend a path to write to, which becomes `target` only if the block succeeds."""
    draft = (within or target.parent).joinpath(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield draft
        _flush(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    """Store a JSON record, with the number of the format that it is in."""
    with replacing(path) as draft:
        draft.write_text(json.dumps({"format": FORMAT, **record}, indent=2), encoding="utf-8")


def read_record(path: Path, since: int = 1) -> dict[str, Any]:
    """Read what `write_record` stored, in the format `since` or a later one."""
    record: dict[str, Any] = json.loads(path.read_bytes())
    if (number := record.pop("format")) > FORMAT:
        raise EyecatchError(
            f"{path} is in format {number}, but this Eyecatch reads formats up to {FORMAT}.",
            "Upgrade Eyecatch to open it.",
        )
    if number < since:
        raise EyecatchError(
            f"{path} is in format {number}, which this Eyecatch no longer reads.",
            "Remove it, and make it again.",
        )
    return record
