"""A run's embedding, with what is known of each point."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data import Dataset
from eyecatch.data.thumbnails import item_thumbnails
from eyecatch.errors import EyecatchError
from eyecatch.tracking import Run
from eyecatch.tracking.embeddings import Embedding
from eyecatch.tracking.projection import Projection
from eyecatch.web.workbench import gallery
from eyecatch.web.workbench.caching import cached_by_file
from eyecatch.workspace import Workspace


@dataclass(frozen=True)
class Projector:
    embedding: Embedding
    dataset: Dataset | None
    """Where the points are its items, and it is still there."""

    @staticmethod
    def open(run: Run, name: str, home: Workspace) -> "Projector":
        return _opened(run.embeddings.stored(name), run, name, home)

    @cached_property
    def projection(self) -> Projection:
        return Projection(self.embedding.vectors)

    @cached_property
    def captions(self) -> list[str]:
        """Each label, with its item's text."""
        labels = self.embedding.labels
        if not self.dataset or (titles := gallery.titles_of(self.dataset)) is None:
            return labels
        texts = zip(labels, titles.take(self._items).to_pylist(), strict=True)
        return [f"{label} {title or ''}".strip()[: gallery.LONGEST_TITLE] for label, title in texts]

    @cached_property
    def pictured(self) -> NDArray[np.bool_]:
        own = np.fromiter(map(bool, self.embedding.thumbnails), np.bool_)
        if own.any() and self.dataset and (photos := self.dataset.raw_features.get("image")):
            own |= photos.present[self._items]
        return own

    def search(self, text: str) -> list[int]:
        """Return the points whose captions hold a text, with exact labels first."""
        found, labels = np.flatnonzero(gallery.holds(self._searched, text)), self.embedding.labels
        return sorted(found.tolist(), key=lambda point: labels[point] != text)

    def thumbnail(self, point: int) -> bytes:
        found: bytes | None = self.embedding.thumbnails[self.checked(point)]
        if not found and self.dataset:
            [found] = item_thumbnails(self.dataset, self._items[[point]])
        if not found:
            raise EyecatchError(f"point {point} has no thumbnail.")
        return found

    def checked(self, point: int) -> int:
        if point not in range(count := len(self.embedding.labels)):
            raise EyecatchError(
                f"there is no point {point}.", f"Use 0 to {count - 1}.", key="point"
            )
        return point

    @cached_property
    def _searched(self) -> pa.Array:
        return pa.array(self.captions, pa.string())

    @cached_property
    def _items(self) -> NDArray[np.int64]:
        assert self.dataset
        assert self.dataset.featurizer.items
        return self.dataset.featurizer.items.ids.indices(self.embedding.labels)


@cached_by_file(2)
def _opened(path: Path, run: Run, name: str, home: Workspace) -> Projector:
    record, dataset = run.record(), None
    with suppress(EyecatchError):
        dataset = gallery.open_dataset(record.built_in()[1], home)
    return Projector(run.embeddings.read(name), dataset if isinstance(dataset, Dataset) else None)
