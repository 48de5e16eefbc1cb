"""A dataset's items, files or pairs, as cards to look at."""

from collections.abc import Iterable
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from eyecatch.data import AnyDataset, Dataset, LabelledDataset
from eyecatch.data.dataset import RECORD
from eyecatch.data.labelled.files import reading_files
from eyecatch.data.profile import Profile, profile_of
from eyecatch.data.reading import fold
from eyecatch.data.registry import find_version, open_version
from eyecatch.data.thumbnails import item_thumbnails
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.media.decoding import THUMBNAIL_SIDE, decode, make_thumbnail
from eyecatch.web.workbench.caching import cached_by_file
from eyecatch.web.workbench.rendering import link
from eyecatch.workspace import Workspace

PAGE_CARDS = 48
LONGEST_TITLE = 300

# A process may have an LMDB file open only once.
_reading = Lock()


class Card(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: str
    title: str = ""
    note: str = ""
    picture: str | None = None
    """The address of its thumbnail."""
    sound: str | None = None


class Gallery(BaseModel):
    cards: list[Card]
    total: int


def open_dataset(name: str, home: Workspace) -> AnyDataset:
    """Open one that keeps what it has worked out, such as the hashes of its ids."""
    return _opened(find_version(name, home) / RECORD)


def profile(dataset: AnyDataset) -> Profile:
    return _profile(dataset.folder / RECORD)


def gallery(dataset: AnyDataset, search: str, page: int) -> Gallery:
    """Items come with the most trained on first, and files with their classes in turn."""
    shown = slice((page - 1) * PAGE_CARDS, page * PAGE_CARDS)
    if isinstance(dataset, LabelledDataset):
        return _examples(dataset, search, shown)
    if not (items := dataset.featurizer.items):
        return Gallery(cards=[], total=0)
    order = items.by_popularity
    if search:
        found = np.append(False, holds(items.ids.texts, search))
        if (titles := titles_of(dataset)) is not None:
            found |= holds(titles, search)
        order = order[found[order]]
    return Gallery(cards=item_cards(dataset, order[shown]), total=len(order))


def users(dataset: AnyDataset, search: str, page: int) -> list[str]:
    """They come with the most trained on first."""
    if not isinstance(dataset, Dataset) or not (known := dataset.featurizer.users):
        return []
    order = known.by_popularity
    if search:
        order = order[np.append(False, holds(known.ids.texts, search))[order]]
    return list(filter(None, known.ids.lookup(order[(page - 1) * PAGE_CARDS :][:PAGE_CARDS])))


def cards_of(dataset: Dataset, ids: Iterable[str]) -> list[Card]:
    assert dataset.featurizer.items
    return item_cards(dataset, dataset.featurizer.items.ids.find(ids))


def item_cards(dataset: Dataset, indices: NDArray[np.int64]) -> list[Card]:
    items, titles, cards = dataset.featurizer.items, titles_of(dataset), []
    assert items
    photos = dataset.raw_features.get("image")
    pictured = photos and (dataset.folder / "images" / "digests.npy").exists()
    for index, id in zip(indices.tolist(), items.ids.lookup(indices), strict=True):
        row = items.rows[index]
        cards.append(
            Card(
                id=id or "",
                title="" if titles is None else str(titles[index].as_py() or "")[:LONGEST_TITLE],
                note="cold" if row == UNKNOWN else f"{items.counts[row]:,} rows",
                picture=_address(dataset, index)
                if photos and pictured and photos.present[index]
                else None,
            )
        )
    return cards


def file_card(dataset: LabelledDataset, path: str, digest: str, title: str) -> Card:
    kind = "picture" if dataset.summary.modality == "image" else "sound"
    return Card(id=path, title=title, **{kind: _address(dataset, digest)})


def content(dataset: AnyDataset, id: str) -> tuple[bytes, str]:
    """Return a card's picture or sound, and its media type."""
    found: bytes | None = None
    if isinstance(dataset, Dataset):
        items = dataset.featurizer.items
        if items and id.isdecimal() and len(id) < 12 and int(id) < items.size:
            [found] = item_thumbnails(dataset, np.array([int(id)]))
    elif dataset.spec.classes and id.isalnum() and len(id) < 100:
        with _reading, reading_files(dataset.folder, [id]) as [read]:
            found = read()
        if found and dataset.summary.modality == "audio":
            return found, "application/octet-stream"
        found = found and make_thumbnail(decode(found, THUMBNAIL_SIDE))
    if not found:
        raise EyecatchError(f'{dataset.ref} has no picture "{id}".')
    return found, "image/jpeg"


def titles_of(dataset: Dataset) -> pa.ChunkedArray | None:
    """Return the items' text, by catalogue index."""
    name = dataset.spec.items.text
    columns = dataset.item_table.column_names if name else []
    found = [column for column in columns if fold(column) == fold(name or "")]
    return dataset.item_table[found[0]].cast(pa.string()) if found else None


def holds(texts: pa.ChunkedArray | pa.Array, search: str) -> NDArray[np.bool_]:
    found = pc.match_substring(texts, search.strip(), ignore_case=True).fill_null(False)
    return np.array(found, np.bool_)


def _examples(dataset: LabelledDataset, search: str, shown: slice) -> Gallery:
    rows, classes = dataset.rows("train"), dataset.summary.classes
    labels = rows["label"].to_numpy()
    order = np.arange(len(rows))
    if classes:
        # The rows lie class by class.
        order = np.argsort(order - np.unique(labels, return_index=True)[1][labels], kind="stable")
        found = holds(rows["path"], search) | holds(pa.array(classes), search)[labels]
    else:
        found = holds(rows["left"], search) | holds(rows["right"], search)
    order = order[found[order]]
    cards = [
        file_card(dataset, row["path"], row["digest"], classes[row["label"]])
        if classes
        else Card(id=row["left"], title=row["right"], note="match" if row["label"] else "")
        for row in rows.take(order[shown]).to_pylist()
    ]
    return Gallery(cards=cards, total=len(order))


def _address(dataset: AnyDataset, id: object) -> str:
    return link("/api/dataset/content", name=dataset.ref, id=id, v=dataset.fingerprint[:8])


@cached_by_file(4)
def _opened(record: Path) -> AnyDataset:
    return open_version(record.parent)


@cached_by_file(32)
def _profile(record: Path) -> Profile:
    if not isinstance(dataset := _opened(record), Dataset):
        raise EyecatchError(f"{dataset.ref} has no times or histories.", "Use a click log.")
    return profile_of(dataset)
