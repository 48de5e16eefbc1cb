"""A dataset's own copy of its photos or clips: one LMDB file, keyed by their digests."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import lmdb

from eyecatch.media.store import MAP_SIZE

FILES = "files.lmdb"


@contextmanager
def writing_files(folder: Path) -> Iterator[Callable[[dict[str, bytes]], None]]:
    """Lend a function that stores a batch of contents, by digest."""

    def add(contents: dict[str, bytes]) -> None:
        with store.begin(write=True) as transaction:
            for digest, content in contents.items():
                transaction.put(digest.encode(), content, overwrite=False)

    try:
        # Nobody reads a draft, and publishing it flushes it.
        with _open(folder, map_size=MAP_SIZE, sync=False, mode=0o666) as store:
            yield add
    except lmdb.Error as error:
        raise OSError(f"{folder / FILES}: {error}") from error


@contextmanager
def reading_files(folder: Path, digests: Sequence[str]) -> Iterator[list[Callable[[], bytes]]]:
    """Lend a function for each digest that returns its content, on any thread."""

    def read(digest: str) -> bytes:
        with store.begin() as transaction:
            return bytes(transaction.get(digest.encode()) or b"")

    with _open(folder, readonly=True) as store:
        yield [partial(read, digest) for digest in digests]


def _open(folder: Path, **options: int) -> lmdb.Environment:
    return lmdb.Environment(str(folder / FILES), subdir=False, lock=False, **options)  # type: ignore[arg-type]
