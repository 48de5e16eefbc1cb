"""A dataset in memory with more items, or more clicks, than it has stored."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.dataset import Dataset
from eyecatch.data.featurizer import Catalogue, Featurizer
from eyecatch.data.histories import Histories
from eyecatch.data.interactions import EARLIEST, Interactions
from eyecatch.data.storage import altered, padded
from eyecatch.data.values import encode_values, read_value
from eyecatch.data.vocabulary import UNKNOWN

Attributes = Mapping[str, object]
"""By the columns' names in the item table."""


def with_items(dataset: Dataset, given: Mapping[str, Attributes]) -> Dataset:
    """Add items by id. One that the dataset has keeps its index, and the attributes not given."""
    stored = dataset.featurizer.items
    assert stored
    items = _with_ids(stored, list(given))
    indices, spec = items.ids.find(given), dataset.spec
    rows = [{spec.feature_name("item", k): v for k, v in row.items()} for row in given.values()]
    encoded = encode_values(items.columns, rows)
    for field in ("categorical", "numeric"):
        for place, column in enumerate(getattr(items.columns, field)):
            chosen = np.array([column.name in row for row in rows])
            getattr(items, field)[indices[chosen], place] = getattr(encoded, field)[chosen, place]
    featurizer = altered(dataset.featurizer, items=altered(items, columns=encoded.columns))
    table = _with_cells(dataset, items.size, dict(zip(indices, given.values(), strict=True)))
    return altered(_with(dataset, featurizer, dataset.train.histories), item_table=table)


def with_content(dataset: Dataset, indices: Mapping[str, NDArray[np.int64]]) -> Dataset:
    """Note which items, by modality, have gained content. Every modality grows to the catalogue."""
    items, features = dataset.featurizer.items, {}
    assert items
    for name, stored in dataset.raw_features.items():
        features[name] = replace(stored, present=padded(stored.present, items.size))
        features[name].present[indices.get(name, [])] = True
    return altered(dataset, raw_features=features)


def with_events(
    dataset: Dataset,
    clicks: Sequence[tuple[str, str]],
    met: Sequence[tuple[str, str, float]],
) -> Dataset:
    """Add events at the dataset's end: users' `clicks`, and all that they `met`, with its value."""
    stored, items = dataset.featurizer.users, dataset.featurizer.items
    if not stored or not items or not met:
        return dataset
    users = _with_ids(stored, list(dict.fromkeys(user for user, _, _ in met)))

    pairs = [(user, item) for user, item, _ in met]
    histories, _, _ = _insert(dataset.train.histories, users, items, clicks, dataset.end)
    time, old = dataset.end if dataset.spec.events.split_by_time else EARLIEST, dataset.interactions
    events, places, order = _insert(old.events, users, items, pairs, time)
    values = np.insert(old.values, places, np.array([value for _, _, value in met])[order])
    grown = _with(dataset, altered(dataset.featurizer, users=users), histories)
    return altered(grown, interactions=Interactions(events, values))


def _insert(
    old: Histories, users: Catalogue, items: Catalogue, pairs: Sequence[tuple[str, str]], time: int
) -> tuple[Histories, NDArray[np.int64], NDArray[np.intp]]:
    """Put pairs after their users' entries of `time`. Also return where, and in which order."""
    whose, which = users.ids.find(u for u, _ in pairs), items.ids.find(i for _, i in pairs)
    order = np.argsort(whose, kind="stable")
    offsets = np.pad(old.offsets, (0, users.size + 1 - len(old.offsets)), mode="edge")
    starts, before = replace(old, offsets=offsets).cut(
        whose[order].astype(np.int32), np.full(len(pairs), time + 1), len(old.items)
    )
    offsets[1:] += np.bincount(whose, minlength=users.size).cumsum()
    places = starts + before
    grown = np.insert(old.items, places, which[order]), np.insert(old.times, places, time)
    return Histories(offsets, *grown), places, order


def _with(dataset: Dataset, featurizer: Featurizer, histories: Histories) -> Dataset:
    splits = {
        s.name: replace(s, featurizer=featurizer, histories=histories) for s in dataset.splits
    }
    return altered(dataset, featurizer=featurizer, **splits)


def _with_ids(catalogue: Catalogue, ids: list[str]) -> Catalogue:
    """Copy a catalogue. Those of `ids` that it lacks are added, with all that index 0 has."""
    ids = list(dict.fromkeys(map(catalogue.ids.spell, ids)))
    new = [id for id, at in zip(ids, catalogue.ids.find(ids), strict=True) if at == UNKNOWN]
    picks = np.append(np.arange(catalogue.size), np.full(len(new), UNKNOWN))
    arrays = {name: getattr(catalogue, name)[picks] for name in ("rows", "categorical", "numeric")}
    return altered(catalogue, ids=catalogue.ids.extended(new), **arrays)


def _with_cells(dataset: Dataset, size: int, given: Mapping[int, Attributes]) -> pa.Table:
    side, table, columns = dataset.spec.items, dataset.item_table, {}
    for name in dict.fromkeys([*table.column_names, *(k for row in given.values() for k in row)]):
        numeric = name in side.numeric
        separator = side.value_separator if name in side.multi_valued else None
        kind = pa.float64() if numeric else pa.string()
        changes = {index: row[name] for index, row in given.items() if name in row}
        read = [read_value(v, name, numeric=numeric, separator=separator) for v in changes.values()]
        old = table[name].chunks if name in table.column_names else []
        blanks = pa.nulls(size - sum(map(len, old)), kind)
        picks = np.arange(size)
        picks[list(changes)] = size + np.arange(len(changes))
        columns[name] = pa.chunked_array([*old, blanks, pa.array(read, kind)], kind).take(picks)
    return pa.table(columns)
