"""Vectors to look at in a projector, with a label and a thumbnail for each."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eyecatch.errors import EyecatchError, suggest
from eyecatch.tracking.series import file_stem
from eyecatch.workspace import read_record, replacing, write_record

if TYPE_CHECKING:
    from numpy.typing import NDArray

MOST_VECTORS = 100_000
THUMBNAIL_SIDE = 128


@dataclass(frozen=True)
class Embedding:
    """One set of vectors."""

    step: int
    vectors: "NDArray[Any]"
    """`[points, dim]`, float32."""
    labels: list[str]
    thumbnails: list[bytes]
    """JPEG files, and empty for a point that has none."""


@dataclass(frozen=True)
class Embeddings:
    """The latest embedding under each name."""

    folder: Path

    def names(self) -> list[str]:
        paths = self.folder.glob("*.npz")
        return sorted(read_record(path.with_suffix(".json"))["name"] for path in paths)

    def add(
        self,
        name: str,
        vectors: "NDArray[Any]",
        labels: Sequence[object] | None,
        thumbnails: Sequence[Any] | None,
        step: int,
    ) -> None:
        """Store an embedding whole, in place of an earlier one of that name."""
        import numpy as np

        if vectors.ndim != 2 or len(vectors) > MOST_VECTORS:
            raise EyecatchError(
                f'the embedding "{name}" has the shape {list(vectors.shape)}.',
                f"Give a matrix with a row for each point, and at most {MOST_VECTORS:,} rows.",
            )
        for what, given in (("labels", labels), ("thumbnails", thumbnails)):
            if given is not None and len(given) != len(vectors):
                raise EyecatchError(
                    f'"{name}" has {len(vectors):,} vectors, but {len(given):,} {what}.',
                    "Give one for each vector.",
                )
        texts = [
            str(label).encode() for label in (range(len(vectors)) if labels is None else labels)
        ]
        given = [None] * len(texts) if thumbnails is None else thumbnails
        pictures = [b"" if each is None else _thumbnail(each) for each in given]
        self.folder.mkdir(exist_ok=True)
        path = self._path(name)
        write_record(path.with_suffix(".json"), {"name": name})
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(
                file,
                step=step,
                vectors=vectors.astype(np.float32),
                blobs=np.frombuffer(b"".join(texts + pictures), np.uint8),
                offsets=np.cumsum([0, *map(len, texts + pictures)]),
            )

    def read(self, name: str) -> Embedding:
        import numpy as np

        with np.load(self.stored(name)) as stored:
            step, vectors, joined = (
                int(stored["step"]),
                stored["vectors"],
                stored["blobs"].tobytes(),
            )
            blobs = [joined[start:end] for start, end in pairwise(stored["offsets"].tolist())]
        labels = [blob.decode() for blob in blobs[: len(vectors)]]
        return Embedding(step, vectors, labels, blobs[len(vectors) :])

    def stored(self, name: str) -> Path:
        if not (path := self._path(name)).exists():
            raise EyecatchError(f'the run has no embedding "{name}".', suggest(name, self.names()))
        return path

    def _path(self, name: str) -> Path:
        return self.folder / f"{file_stem(name)}.npz"


def _thumbnail(picture: Any) -> bytes:
    """Take a path, a file's bytes, a Pillow image or an array, to a small JPEG file."""
    from PIL import Image, ImageOps

    if isinstance(picture, bytes | str | os.PathLike):
        content = picture if isinstance(picture, bytes) else Path(picture).read_bytes()
        picture = Image.open(io.BytesIO(content))
        if picture.format == "JPEG" and max(picture.size) <= THUMBNAIL_SIDE:
            return content
    elif not isinstance(picture, Image.Image):
        picture = Image.fromarray(_pixels(picture))
    small = ImageOps.exif_transpose(picture).convert("RGBA")
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    white = Image.new("RGB", small.size, "white")
    white.paste(small, mask=small)
    white.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def _pixels(picture: Any) -> "NDArray[Any]":
    """Put channels last. Values that are neither bytes nor from 0 to 1 are stretched to fit."""
    import numpy as np

    pixels = np.asarray(picture)
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3, 4) and pixels.shape[2] not in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype == np.uint8:
        return pixels
    low, high = min(float(pixels.min()), 0), max(float(pixels.max()), 1)
    stretched: NDArray[Any] = ((pixels - low) * (255 / (high - low))).round().astype(np.uint8)
    return stretched
