"""Finds each item's photo or ready vector, and stores the raw features by catalogue index."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.featurizer import Catalogue
from eyecatch.data.preparing.inputs import Inputs
from eyecatch.data.preparing.queries import Database
from eyecatch.data.raw_features import (
    RawFeatures,
    Reader,
    extend_raw_features,
    find_unchanged,
    write_raw_features,
)
from eyecatch.data.spec import Spec
from eyecatch.data.storage import open_array, padded
from eyecatch.data.summary import ImageMatch, Match
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.media import Vectors, encode_images, find_images, read_vectors

NAMED_FILES = 100
DIGESTS = "digests.npy"


@dataclass(frozen=True)
class ItemImages:
    """Where the raw features of the items `ids` will come from."""

    name: str
    """What the user calls it."""
    ids: list[str]
    source: list[Path] | Vectors


def locate_images(db: Database, spec: Spec, place: Path | None) -> ItemImages:
    """List the items that have an image, in the table `image_ids` too. No photo is opened yet."""
    if not place:
        images = ItemImages("", [], [])
    elif spec.encoders.is_vectors:
        vectors = read_vectors(place)
        images = ItemImages(str(place), vectors.ids, vectors)
    elif spec.items.image_column:
        query = "SELECT id, image FROM item_given WHERE image IS NOT NULL ORDER BY id"
        paths = {item: place / file for item, file in db.execute(query).fetchall()}
        images = ItemImages(f'column "{spec.items.image_column}"', list(paths), [*paths.values()])
    else:
        # Python stands in unprintable characters for bytes that aren't text, which no id holds.
        paths = {stem: path for stem, path in find_images(place).items() if stem.isprintable()}
        images = ItemImages(str(place), list(paths), [*paths.values()])
    db.register("image_ids", pa.table({"id": pa.array(images.ids, pa.string())}))
    return images


def write_images(
    images: ItemImages,
    inputs: Inputs,
    items: Catalogue,
    in_events: NDArray[np.bool_],
    folder: Path,
    store: Path,
) -> ImageMatch:
    """Write the raw features into `folder`, encoding the photos that `store` hasn't cached."""
    before = inputs.earlier.summary.images if inputs.earlier else None
    earlier = inputs.earlier.folder / folder.name if inputs.earlier else None
    indices = items.ids.indices(images.ids)
    places = np.zeros(items.size, np.int64)
    places[indices] = np.arange(len(indices))
    given = np.zeros(items.size, np.bool_)
    encoder, encoded, unreadable = before.encoder if before else None, 0, []

    def by_index(read: Reader) -> Reader:
        return lambda each: read(places[each])

    def write(read: Reader) -> None:
        if earlier:
            extend_raw_features(folder, by_index(read), given, earlier)
        else:
            write_raw_features(folder, by_index(read), given, items.rows != UNKNOWN)

    if isinstance(images.source, Vectors):
        vectors = images.source
        if before and vectors.width != before.width:
            raise EyecatchError(
                f"the vectors of {images.name} are {vectors.width:,} wide, but the dataset's are "
                f"{before.width:,} wide.",
                "Make them as the earlier ones were made, or add the dataset again.",
            )
        given[indices] = True
        if earlier:
            given &= ~find_unchanged(by_index(vectors.read), given, earlier)
        write(vectors.read)
    elif earlier and not images.ids:
        write(lambda each: np.empty(0, np.float32))
        if encoder:
            np.save(folder / DIGESTS, padded(open_array(earlier / DIGESTS), items.size))
    else:
        with encode_images(images.source, inputs.spec.encoders, store, encoder) as features:
            encoder, encoded = features.encoder, features.encoded
            unreadable = [f"{path} ({reason})" for path, reason in features.unreadable]
            stored = open_array(earlier / DIGESTS) if earlier else features.digests[:0]
            digests = padded(stored, items.size)
            given[indices] = features.present & (features.digests != digests[indices])
            if not earlier and not given[in_events].any():
                raise EyecatchError(
                    f"no item of the events has a readable image. One is {unreadable[0]}.",
                    f"Check the files of {images.name}.",
                )
            write(features.read)
            np.save(folder / DIGESTS, np.where(given, features.digests[places], digests))
    written = RawFeatures.open(folder)
    return ImageMatch(
        **Match.of(written.present, in_events).model_dump(),
        width=written.width,
        encoder=encoder,
        encoded=encoded,
        unreadable=len(unreadable),
        unreadable_files=unreadable[:NAMED_FILES],
    )
