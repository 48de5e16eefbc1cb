"""Encoding photos, texts or clips once, and reading their raw features back."""

import hashlib
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eyecatch.errors import EyecatchError
from eyecatch.media.encoders import (
    BUILT_IN_ENCODERS,
    Decoded,
    Encoder,
    EncoderChoice,
    require_encoder,
)
from eyecatch.media.modalities import Modality, UnreadableError
from eyecatch.media.settings import EncoderSettings
from eyecatch.media.store import MediaStore
from eyecatch.progress import progress_bar

Source = Path | str | Callable[[], bytes]
"""A file, a text itself, or what fetches a file's content."""

LARGEST_FILE = 1 << 30
BATCH_SIZE = 128
DIGEST_LENGTH = 32
# Each thread may hold a whole file, and more than this only queue for Python's lock.
MAX_THREADS = 16


@dataclass(frozen=True)
class MediaFeatures:
    """The raw features of a list of sources. It holds the store open until it is closed."""

    width: int
    """0 when none is present."""
    present: NDArray[np.bool_]
    """`[sources]`."""
    digests: NDArray[np.bytes_]
    """`[sources]`: each one's key in the `MediaStore`, in hex digits. Empty where not present."""
    unreadable: dict[int, str]
    """The positions of those that are not present, in order, each with the reason."""
    encoded: int
    """How many distinct ones were not in the cache."""
    _store: MediaStore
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
        """Return `[len(indices), width]` for these positions in the sources, all present."""
        features = np.empty((len(indices), self.width), np.float32)
        for row, stored in enumerate(
            self._store.features(self._fingerprint, self.digests[indices])
        ):
            features[row] = stored
        return features


def encode_media(
    modality: Modality,
    sources: Sequence[Source],
    settings: EncoderSettings,
    store: Path,
    encoder: str | None = None,
) -> MediaFeatures:
    """Encode those sources that the store in the folder `store` has no features for.

    `encoder` is the one that gave features which these must be comparable with.
    """
    with MediaStore(store) as cache:
        choice = require_encoder(modality, settings, cache, encoder)
        return encode_with(modality, sources, choice, store)


def encode_with(
    modality: Modality, sources: Sequence[Source], choice: EncoderChoice, store: Path
) -> MediaFeatures:
    """Do the same with an encoder that has been chosen."""
    with ExitStack() as on_failure:
        cache = on_failure.enter_context(MediaStore(store))
        contents = _Contents(modality, sources)
        with decoding_threads() as pool:
            _digest_all(contents, pool)
            encoded = _encode_new(contents, choice, cache, pool)
        digests = contents.digests
        present = cache.has_features(choice.fingerprint, digests)
        unreadable = {i: contents.problem(i) for i in np.flatnonzero(~present).tolist()}
        digests[~present] = b""
        width = sum(map(len, cache.features(choice.fingerprint, digests[present][:1])))
        on_failure.pop_all()
    return MediaFeatures(width, present, digests, unreadable, encoded, cache, choice.fingerprint)


@contextmanager
def decoding_threads() -> Iterator[Executor]:
    # Pillow warns of odd metadata, and of sizes that `decode` judges for itself.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


class _Contents:
    """The sources being encoded, and what is wrong with some: by position, or by content."""

    def __init__(self, modality: Modality, sources: Sequence[Source]) -> None:
        self.modality, self.sources = modality, sources
        self.digests: NDArray[np.bytes_] = np.zeros(len(sources), f"S{DIGEST_LENGTH}")
        self.sizes = np.zeros(len(sources), np.int64)
        self.problems: dict[int | bytes, str] = {}

    def problem(self, index: int) -> str:
        return self.problems.get(index) or self.problems[self.digests[index]]

    def digest(self, indices: range) -> int:
        for index in indices:
            try:
                content = read_source(self.sources[index])
                self.digests[index], self.sizes[index] = digest_of(content), len(content)
            except UnreadableError as error:
                self.problems[index] = str(error)
        return len(indices)

    def decode(self, encoder: Encoder, indices: list[int]) -> dict[bytes, Decoded]:
        """Return those that can be decoded, by digest."""
        decoded = {}
        for index in indices:
            try:
                content = read_source(self.sources[index])
                if (digest := digest_of(content)) != self.digests[index]:
                    raise UnreadableError("changed while it was being read")
                decoded[digest] = encoder.decode(content)
            except UnreadableError as error:
                self.problems[self.digests[index]] = str(error)
        return decoded


def read_source(source: Source) -> bytes:
    if callable(source):
        return source()
    if isinstance(source, str):
        if text := source.strip():
            return text.encode()
        raise UnreadableError("blank")
    try:
        if not source.is_file():
            raise UnreadableError("not a file" if source.exists() else "missing")
        if source.stat().st_size > LARGEST_FILE:
            raise UnreadableError(f"over {LARGEST_FILE >> 30} GiB")
        return source.read_bytes()
    except OSError as error:
        raise UnreadableError(str(error.strerror).lower()) from error


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH].encode()


def _digest_all(contents: _Contents, pool: Executor) -> None:
    indices = range(len(contents.sources))
    batches = (indices[start : start + BATCH_SIZE] for start in indices[::BATCH_SIZE])
    with progress_bar(f"Reading {contents.modality.key}", len(indices)) as bar:
        for count in pool.map(contents.digest, batches):
            bar.advance(count)


def _encode_new(
    contents: _Contents, choice: EncoderChoice, store: MediaStore, pool: Executor
) -> int:
    modality = contents.modality
    distinct, firsts = np.unique(contents.digests, return_index=True)
    new = np.sort(firsts[(distinct != b"") & ~store.has_features(choice.fingerprint, distinct)])
    # A batch of texts is padded to its longest, so those of like size go together.
    pending: list[int] = new[np.argsort(contents.sizes[new], kind="stable")].tolist()
    # Broken files are never cached, and they alone are no reason to load a network.
    if not any(contents.decode(BUILT_IN_ENCODERS[modality], [index]) for index in pending):
        return 0
    with progress_bar(f"Loading the {modality.name} encoder"):
        encoder = choice.load()
    encoded = 0
    with progress_bar(f"Encoding {modality.key}", len(pending)) as bar:
        for attempts, batch in _decode_ahead(contents, pending, encoder, pool):
            if batch:
                features = encoder.encode([decoded.value for decoded in batch.values()])
                if not np.isfinite(features).all():
                    raise EyecatchError(
                        f"the {modality.name} encoder gave values that are not finite.",
                        "Its weights may be damaged. Replace them, or use another encoder.",
                    )
                thumbnails = [decoded.thumbnail for decoded in batch.values()]
                store.add(choice.fingerprint, list(batch), features, thumbnails)
                encoded += len(batch)
            bar.advance(attempts)
    return encoded


def _decode_ahead(
    contents: _Contents, indices: list[int], encoder: Encoder, pool: Executor
) -> Iterator[tuple[int, dict[bytes, Decoded]]]:
    """Yield batches with the number tried, decoding the next while the caller encodes this one."""
    decode = partial(contents.decode, encoder)

    def begin(start: int) -> Iterator[dict[bytes, Decoded]]:
        batch = indices[start : start + BATCH_SIZE]
        return pool.map(decode, [batch[thread::MAX_THREADS] for thread in range(MAX_THREADS)])

    current = begin(0)
    for start in range(0, len(indices), BATCH_SIZE):
        following = begin(start + BATCH_SIZE)
        decoded = {digest: each for share in current for digest, each in share.items()}
        yield min(BATCH_SIZE, len(indices) - start), decoded
        current = following
