"""Encoding a list of photos once, and reading their raw features back."""

import hashlib
import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eyecatch.errors import EyecatchError
from eyecatch.media.decoding import (
    THUMBNAIL_SIDE,
    UnreadableImageError,
    decode,
    fit_square,
    make_thumbnail,
)
from eyecatch.media.encoders import EncoderChoice, choose_encoder
from eyecatch.media.settings import EncoderSettings
from eyecatch.media.store import ImageStore
from eyecatch.progress import progress_bar

BATCH_SIZE = 128
DIGEST_LENGTH = 32
# Each thread may hold a whole photo, and more than this only queue for Python's lock.
MAX_THREADS = 16


@dataclass(frozen=True)
class ImageFeatures:
    """The raw features of a list of photos. It holds the store open until it is closed."""

    width: int
    """0 when no photo is present."""
    present: NDArray[np.bool_]
    """`[paths]`."""
    digests: NDArray[np.bytes_]
    """`[paths]`: each file's key in the `ImageStore`, in hex digits. Empty where not present."""
    unreadable: list[tuple[Path, str]]
    """The paths that are not present, in order, each with the reason."""
    encoded: int
    """How many distinct images were not in the cache."""
    _store: ImageStore
    _fingerprint: bytes

    @property
    def encoder(self) -> str:
        """A hash of the encoder's weights and settings."""
        return self._fingerprint.hex()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._store.close()

    def read(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """Return `[len(indices), width]` for these positions in the paths, all of them present."""
        features = np.empty((len(indices), self.width), np.float32)
        for row, stored in enumerate(
            self._store.features(self._fingerprint, self.digests[indices])
        ):
            features[row] = stored
        return features


def encode_images(
    paths: Sequence[Path], settings: EncoderSettings, store: Path, encoder: str | None = None
) -> ImageFeatures:
    """Encode those photos that the image store in the folder `store` has no features for.

    `encoder` is the one that gave features which these must be comparable with.
    """
    with ExitStack() as on_failure:
        images = on_failure.enter_context(ImageStore(store))
        choice = choose_encoder(settings, images)
        if encoder not in (None, choice.fingerprint.hex()):
            raise EyecatchError(
                f'the image encoder "{settings.image}" has changed since the dataset was added, '
                "so new features would not be comparable with the stored ones.",
                "Restore its weights, or add the dataset again.",
            )
        photos = _Photos(paths, np.zeros(len(paths), f"S{DIGEST_LENGTH}"))
        with ExitStack() as stack:
            # Pillow warns of odd metadata, and of sizes that `decode` judges for itself.
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="PIL")
            pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
            stack.callback(pool.shutdown, cancel_futures=True)
            _digest_all(photos, pool)
            encoded = _encode_new(photos, choice, images, pool)
        digests = photos.digests
        present = images.has_features(choice.fingerprint, digests)
        unreadable = [(paths[i], photos.problem(i)) for i in np.flatnonzero(~present).tolist()]
        digests[~present] = b""
        width = sum(map(len, images.features(choice.fingerprint, digests[present][:1])))
        on_failure.pop_all()
    return ImageFeatures(width, present, digests, unreadable, encoded, images, choice.fingerprint)


@dataclass(frozen=True)
class _Decoded:
    digest: bytes
    picture: NDArray[np.uint8]
    thumbnail: bytes


@dataclass(frozen=True)
class _Photos:
    """The files being encoded, and what is wrong with some: by position, or by content."""

    paths: Sequence[Path]
    digests: NDArray[np.bytes_]
    problems: dict[int | bytes, str] = field(default_factory=dict)

    def problem(self, index: int) -> str:
        return self.problems.get(index) or self.problems[self.digests[index]]

    def digest(self, indices: range) -> int:
        for index in indices:
            try:
                self.digests[index] = _read(self.paths[index])[1]
            except UnreadableImageError as error:
                self.problems[index] = str(error)
        return len(indices)

    def decode(self, index: int, side: int) -> _Decoded | None:
        try:
            content, digest = _read(self.paths[index])
            if digest != self.digests[index]:
                raise UnreadableImageError("changed while it was being read")
            image = decode(content, max(side, THUMBNAIL_SIDE))
        except UnreadableImageError as error:
            self.problems[self.digests[index]] = str(error)
            return None
        return _Decoded(digest, fit_square(image, side), make_thumbnail(image))


def _read(path: Path) -> tuple[bytes, bytes]:
    try:
        if not path.is_file():
            raise UnreadableImageError("not a file" if path.exists() else "missing")
        content = path.read_bytes()
    except OSError as error:
        raise UnreadableImageError(str(error.strerror).lower()) from error
    return content, hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH].encode()


def _digest_all(photos: _Photos, pool: Executor) -> None:
    indices = range(len(photos.paths))
    batches = (indices[start : start + BATCH_SIZE] for start in indices[::BATCH_SIZE])
    with progress_bar("Reading images", len(indices)) as bar:
        for count in pool.map(photos.digest, batches):
            bar.advance(count)


def _encode_new(photos: _Photos, choice: EncoderChoice, store: ImageStore, pool: Executor) -> int:
    distinct, firsts = np.unique(photos.digests, return_index=True)
    new = (distinct != b"") & ~store.has_features(choice.fingerprint, distinct)
    pending: list[int] = np.sort(firsts[new]).tolist()
    # Broken files are never cached, and they alone are no reason to load a network.
    if not any(photos.decode(index, THUMBNAIL_SIDE) for index in pending):
        return 0
    with progress_bar("Loading the image encoder"):
        encoder = choice.load()
    encoded = 0
    with progress_bar("Encoding images", len(pending)) as bar:
        for attempts in _decode_ahead(photos, pending, encoder.side, pool):
            if batch := [decoded for decoded in attempts if decoded]:
                features = encoder.encode(np.stack([decoded.picture for decoded in batch]))
                if not np.isfinite(features).all():
                    raise EyecatchError(
                        "the image encoder gave values that are not finite.",
                        "Its weights may be damaged. Replace them, or use another encoder.",
                    )
                digests = [decoded.digest for decoded in batch]
                thumbnails = [decoded.thumbnail for decoded in batch]
                store.add(choice.fingerprint, digests, features, thumbnails)
                encoded += len(batch)
            bar.advance(len(attempts))
    return encoded


def _decode_ahead(
    photos: _Photos, indices: list[int], side: int, pool: Executor
) -> Iterator[list[_Decoded | None]]:
    """Yield batches, decoding the next one while the caller encodes this one."""
    decode_one = partial(photos.decode, side=side)
    current = pool.map(decode_one, indices[:BATCH_SIZE])
    for end in range(BATCH_SIZE, len(indices) + BATCH_SIZE, BATCH_SIZE):
        following = pool.map(decode_one, indices[end : end + BATCH_SIZE])
        yield list(current)
        current = following
