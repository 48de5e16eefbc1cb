"""Named series in a folder: a file each, of records that are only ever added at the end."""

import hashlib
import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from eyecatch.errors import EyecatchError, suggest
from eyecatch.workspace import read_record, write_record

MOST_OPEN = 128
LONGEST_NAME = 500


class Series(ABC):
    """Each record is one `os.write`, so it outlives a kill once the call returns.

    An object that writes keeps its files open until it is closed. Its first record of a name
    supersedes those stored for that step and later ones, so a resumed curve never doubles back.
    """

    suffix: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.superseded_from: int | None = None
        """The lowest step from which this object has replaced stored records."""
        self._open: dict[str, int] = {}
        self._begun: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        while self._open:
            os.close(self._open.popitem()[1])

    def __contains__(self, name: str) -> bool:
        return self._path(name).exists()

    def names(self) -> list[str]:
        paths = self.folder.glob(f"*{self.suffix}")
        return sorted(read_record(path.with_suffix(".json"))["name"] for path in paths)

    def rewind(self, step: int) -> None:
        """Forget all records after `step`, which a resumed run is about to write again."""
        for name in self.names():
            os.truncate(self._path(name), self._bytes_before(name, step + 1))

    @abstractmethod
    def _bytes_before(self, name: str, step: int) -> int:
        """Return the size of the whole records that come before the first at `step` or later."""

    def _write(self, name: str, step: int, records: bytes) -> None:
        descriptor = self._open.get(name) or self._begin(name, step)
        # A full disk takes a part. Writing the rest raises, and the next record starts in line.
        if (written := os.write(descriptor, records)) < len(records):
            start = os.fstat(descriptor).st_size - written
            try:
                while written < len(records):
                    written += os.write(descriptor, records[written:])
            except OSError:
                os.ftruncate(descriptor, start)
                raise

    def _begin(self, name: str, step: int) -> int:
        if not isinstance(name, str) or not 0 < len(name) <= LONGEST_NAME:
            raise EyecatchError(
                f"{name!r:.80} can't name a metric.", f"Use text of 1 to {LONGEST_NAME} characters."
            )
        path = self._path(name)
        if not path.exists():
            self.folder.mkdir(exist_ok=True)
            write_record(path.with_suffix(".json"), {"name": name})
        elif name not in self._begun:
            kept = self._bytes_before(name, step)
            if kept < self._bytes_before(name, 2**63 - 1):
                self.superseded_from = min(step, self.superseded_from or step)
            os.truncate(path, kept)
        self._begun.add(name)
        if len(self._open) >= MOST_OPEN:
            os.close(self._open.popitem()[1])
        self._open[name] = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        return self._open[name]

    def stored(self, name: str) -> Path:
        if not (path := self._path(name)).exists():
            raise EyecatchError(f'the run has no "{name}".', suggest(name, self.names()))
        return path

    def _path(self, name: str) -> Path:
        return self.folder / f"{file_stem(name)}{self.suffix}"


def file_stem(name: str) -> str:
    """Stand in for a name, which may hold slashes, or differ from another only in case."""
    return hashlib.blake2b(name.encode(errors="replace"), digest_size=8).hexdigest()
