"""Finds items' photos, texts, clips or ready vectors, and stores their raw features."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import is_normalized, normalize

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.featurizer import Catalogue
from eyecatch.data.preparing.inputs import Inputs
from eyecatch.data.preparing.queries import Database, one_row
from eyecatch.data.raw_features import (
    RawFeatures,
    Reader,
    extend_raw_features,
    find_unchanged,
    write_raw_features,
)
from eyecatch.data.reading import padded_id
from eyecatch.data.spec import Spec
from eyecatch.data.storage import open_array, padded
from eyecatch.data.summary import Match, MediaMatch
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.media import TEXT, Modality, Vectors, encode_media, find_media, read_vectors

NAMED_FILES = 100
DIGESTS = "digests.npy"


@dataclass(frozen=True)
class ItemMedia:
    """Where one modality's raw features of the items `ids` will come from."""

    modality: Modality
    name: str
    """What the user calls it."""
    ids: list[str]
    source: list[Path | str] | Vectors


def locate_media(db: Database, spec: Spec, modality: Modality, place: Path | None) -> ItemMedia:
    """List the items that have any, in the table `<modality>_ids` too. No file is opened yet."""
    if not place:
        media = ItemMedia(modality, "", [], [])
    elif spec.encoders.is_vectors(modality):
        vectors = read_vectors(place)
        media = ItemMedia(modality, str(place), vectors.ids, vectors)
    elif column := spec.items.column(modality):
        cells = db.execute(f'SELECT id, "{modality.name}" FROM item_given ORDER BY id').fetchall()
        found: dict[str, Path | str]
        if modality == TEXT:
            found = {item: text or "" for item, text in cells}
        else:
            found = {item: place / file for item, file in cells if file}
        media = ItemMedia(modality, f'column "{column}"', list(found), [*found.values()])
    else:
        # Python stands in unprintable characters for bytes that aren't text, which no id holds.
        found = {k: path for k, path in find_media(modality, place).items() if k.isprintable()}
        found = dict(zip(_composed(db, list(found)), found.values(), strict=True))
        kinds = "" if found else f" (searched for {', '.join(sorted(modality.suffixes))})"
        media = ItemMedia(modality, f"{place}{kinds}", list(found), [*found.values()])
    if digits := spec.events.item_digits:
        media = replace(media, ids=[padded_id(id, digits) for id in media.ids])
        for id, count in Counter(media.ids).most_common(1):
            if count > 1:
                raise EyecatchError(
                    f'{media.name} has the item "{id}" both with its zeros and without.',
                    "Keep one.",
                )
    db.register(f"{modality.name}_ids", pa.table({"id": pa.array(media.ids, pa.string())}))
    return media


def _composed(db: Database, stems: list[str]) -> list[str]:
    """macOS writes a file's é as e and an accent, where a table has one character."""
    if not (apart := [stem for stem in stems if not is_normalized("NFC", stem)]):
        return stems
    db.register("stems", pa.table({"id": apart}))
    composed = [normalize("NFC", stem) for stem in stems]
    as_they_are = one_row(db, "SELECT 1 FROM stems JOIN item_ids USING (id) LIMIT 1")
    return stems if as_they_are or len(set(composed)) < len(stems) else composed


def write_media(
    media: ItemMedia,
    inputs: Inputs,
    items: Catalogue,
    in_events: NDArray[np.bool_],
    folder: Path,
    store: Path,
) -> MediaMatch:
    """Write the raw features into `folder`, encoding what `store` hasn't cached."""
    modality = media.modality
    before = inputs.earlier.summary.media[modality] if inputs.earlier else None
    earlier = inputs.earlier.folder / folder.name if inputs.earlier else None
    indices = items.ids.indices(media.ids)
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

    if isinstance(media.source, Vectors):
        vectors = media.source
        if before and vectors.width != before.width:
            raise EyecatchError(
                f"the vectors of {media.name} are {vectors.width:,} wide, but the dataset's are "
                f"{before.width:,} wide.",
                "Make them as the earlier ones were made, or add the dataset again.",
            )
        given[indices] = True
        if earlier:
            given &= ~find_unchanged(by_index(vectors.read), given, earlier)
        write(vectors.read)
    elif earlier and not media.ids:
        write(lambda each: np.empty(0, np.float32))
        if encoder:
            np.save(folder / DIGESTS, padded(open_array(earlier / DIGESTS), items.size))
    else:
        with encode_media(modality, media.source, inputs.spec.encoders, store, encoder) as features:
            encoder, encoded = features.encoder, features.encoded
            for i, reason in features.unreadable.items():
                what = f'that of "{media.ids[i]}"' if modality == TEXT else media.source[i]
                unreadable.append(f"{what} ({reason})")
            stored = open_array(earlier / DIGESTS) if earlier else features.digests[:0]
            digests = padded(stored, items.size)
            given[indices] = features.present & (features.digests != digests[indices])
            if not earlier and not given[in_events].any():
                raise EyecatchError(
                    f"no item of the events has a readable {modality.noun}. "
                    f"One is {unreadable[0]}.",
                    f"Check the {modality.noun}s of {media.name}.",
                )
            write(features.read)
            np.save(folder / DIGESTS, np.where(given, features.digests[places], digests))
    written = RawFeatures.open(folder)
    return MediaMatch(
        **Match.of(written.present, in_events).model_dump(),
        width=written.width,
        encoder=encoder,
        encoded=encoded,
        unreadable=len(unreadable),
        unreadable_files=unreadable[:NAMED_FILES],
    )
