"""One LMDB file of thumbnails and raw features, keyed by the content that they were made from."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import lmdb
import numpy as np
from numpy.typing import NDArray

from eyecatch.errors import EyecatchError
from eyecatch.workspace import read_record, write_record

# Address space, not disk: the file grows only as it is filled.
MAP_SIZE = 1 << 40
THUMBNAIL, FEATURES, REVISION = b"t", b"f", b"r"

# LMDB's locks belong to the process, so it may open a store only once, and must share it.
_environments: dict[Path, lmdb.Environment] = {}
_users: Counter[Path] = Counter()
_opening = threading.Lock()


class MediaStore:
    """A workspace's media store. Any number of threads and processes may have it open."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        with _opening, self._explaining_failure():
            if self.folder not in _environments:
                _environments[self.folder] = _open(self.folder)
            _users[self.folder] += 1
        self._environment = _environments[self.folder]
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with _opening:
            if not self._closed:
                self._closed = True
                _users[self.folder] -= 1
                if not _users[self.folder]:
                    _environments.pop(self.folder).close()

    def thumbnail(self, digest: bytes) -> bytes | None:
        """Return the JPEG thumbnail for one of `MediaFeatures.digests`, if there is one."""
        with self._environment.begin() as transaction:
            return transaction.get(THUMBNAIL + digest)

    def has_features(self, encoder: bytes, digests: Iterable[bytes]) -> NDArray[np.bool_]:
        """Tell for each digest whether the encoder with this fingerprint has encoded it."""
        with self._environment.begin() as transaction:
            cursor = transaction.cursor()
            return np.fromiter((cursor.set_key(FEATURES + encoder + d) for d in digests), bool)

    def features(self, encoder: bytes, digests: Iterable[bytes]) -> Iterator[NDArray[np.float32]]:
        """Yield the stored features of each digest."""
        with self._environment.begin() as transaction:
            for digest in digests:
                if (stored := transaction.get(FEATURES + encoder + digest)) is None:
                    raise KeyError(digest)
                yield np.frombuffer(stored, np.float32)

    def add(
        self,
        encoder: bytes,
        digests: Sequence[bytes],
        features: NDArray[np.float32],
        thumbnails: Sequence[bytes | None],
    ) -> None:
        """Store a batch, whole or not at all. What is already there never changes."""
        with self._explaining_failure(), self._environment.begin(write=True) as transaction:
            for digest, row, thumbnail in zip(digests, features, thumbnails, strict=True):
                transaction.put(FEATURES + encoder + digest, row.tobytes(), overwrite=False)
                if thumbnail:
                    transaction.put(THUMBNAIL + digest, thumbnail, overwrite=False)

    def revision(self, model: str) -> str | None:
        """Return the commit that a Hugging Face model is pinned to."""
        with self._environment.begin() as transaction:
            pinned = transaction.get(REVISION + model.encode())
        return None if pinned is None else pinned.decode()

    def pin(self, model: str, revision: str) -> None:
        """Pin a Hugging Face model to a commit, unless it is pinned already."""
        with self._explaining_failure(), self._environment.begin(write=True) as transaction:
            transaction.put(REVISION + model.encode(), revision.encode(), overwrite=False)

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except (lmdb.InvalidError, lmdb.CorruptedError) as error:
            raise EyecatchError(
                f"the media store {self.folder} is damaged: {error}.",
                "Delete that folder. What it held is encoded again when it is next added.",
            ) from error
        except (lmdb.Error, OSError) as error:
            raise EyecatchError(
                f"the media store {self.folder} can't be written: {error}.",
                "Check that the disk has room and allows writing, then run the command again. "
                "What was encoded so far is kept.",
            ) from error


def _open(folder: Path) -> lmdb.Environment:
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / "store.json"
    if record.exists():
        read_record(record)
    else:
        write_record(record, {})
    # Without metasync, a power cut can undo the last batch but can't damage the file.
    environment = lmdb.Environment(str(folder), map_size=MAP_SIZE, metasync=False, readahead=False)
    # A killed reader keeps its slot, which stops freed pages from being reused.
    environment.reader_check()
    return environment
