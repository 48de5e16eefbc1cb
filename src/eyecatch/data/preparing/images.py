"""Finds each item's photo or ready vector, and stores the raw features by catalogue index."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.featurizer import Catalogue
from eyecatch.data.preparing.queries import Database
from eyecatch.data.raw_features import write_raw_features
from eyecatch.data.spec import Spec
from eyecatch.data.summary import ImageMatch
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.media import Vectors, encode_images, find_images, read_vectors

NAMED_FILES = 100


@dataclass(frozen=True)
class ItemImages:
    """Where the raw features of the items `ids` will come from."""

    name: str
    """What the user calls it."""
    ids: list[str]
    source: list[Path] | Vectors


def locate_images(db: Database, spec: Spec) -> ItemImages:
    """List the items that have an image, in the table `image_ids` too. No photo is opened yet."""
    folder = spec.base / Path(spec.items.images or ".").expanduser()
    if spec.encoders.is_vectors:
        vectors = read_vectors(Path(spec.encoders.image))
        images = ItemImages(spec.encoders.image, vectors.ids, vectors)
    elif spec.items.image_column:
        query = "SELECT id, image FROM item_table WHERE image IS NOT NULL ORDER BY id"
        paths = {item: folder / file for item, file in db.execute(query).fetchall()}
        images = ItemImages(f'column "{spec.items.image_column}"', list(paths), [*paths.values()])
    else:
        # Python stands in unprintable characters for bytes that aren't text, which no id holds.
        paths = {stem: path for stem, path in find_images(folder).items() if stem.isprintable()}
        images = ItemImages(str(folder), list(paths), [*paths.values()])
    db.register("image_ids", pa.table({"id": pa.array(images.ids, pa.string())}))
    return images


def write_images(
    images: ItemImages,
    spec: Spec,
    items: Catalogue,
    in_events: NDArray[np.bool_],
    folder: Path,
    store: Path,
) -> ImageMatch:
    """Write the raw features into `folder`, encoding the photos that `store` hasn't cached."""
    indices = items.ids.indices(images.ids)
    places = np.zeros(items.size, np.int64)
    places[indices] = np.arange(len(indices))
    present = np.zeros(items.size, np.bool_)

    def write(read: Callable[[NDArray[np.int64]], NDArray[np.float32]]) -> None:
        write_raw_features(folder, lambda each: read(places[each]), present, items.rows != UNKNOWN)

    if isinstance(images.source, Vectors):
        present[indices] = True
        write(images.source.read)
        width, encoded, unreadable = images.source.width, 0, []
    else:
        with encode_images(images.source, spec.encoders, store) as features:
            present[indices] = features.present
            width, encoded = features.width, features.encoded
            unreadable = [f"{path} ({reason})" for path, reason in features.unreadable]
            if not present[in_events].any():
                raise EyecatchError(
                    f"no item of the events has a readable image. One is {unreadable[0]}.",
                    f"Check the files of {images.name}.",
                )
            write(features.read)
            np.save(folder / "digests.npy", np.where(present, features.digests[places], b""))
    return ImageMatch(
        matched=int(present[in_events].sum()),
        total=int(in_events.sum()),
        width=width,
        encoded=encoded,
        unreadable=len(unreadable),
        unreadable_files=unreadable[:NAMED_FILES],
    )
