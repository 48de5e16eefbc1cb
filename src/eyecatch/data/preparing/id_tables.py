"""Gives a row of a model's table to each user and item that training has seen often enough."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.featurizer import Catalogue
from eyecatch.data.histories import Histories
from eyecatch.data.storage import CHUNK_ROWS, Rows, padded
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Training:
    """The training rows, in the order in which they joined."""

    events: EventsSpec
    before: Rows
    """Those that the earlier version trained on."""
    joining: Rows
    histories: Histories

    def sightings(self, role: str, rows: Rows) -> Iterator[NDArray[np.integer]]:
        """Yield the indices that rows show, in order. A ready-made history's may be in no row."""
        given = role == "item" and self.events.history
        size = CHUNK_ROWS // 16 if given else CHUNK_ROWS
        for start in range(0, len(rows), size):
            part = np.asarray(rows[start : start + size])
            if given:
                past, offsets = self.histories.gather(part["history_start"], part["history_length"])
                yield np.insert(past, offsets[1:], part[role])
            else:
                yield part[role]

    def count(self, catalogue: Catalogue, *parts: Rows) -> Counts:
        counts = np.zeros(catalogue.size, np.int64)
        for rows in parts:
            for indices in self.sightings(catalogue.role, rows):
                np.add.at(counts, indices, 1)
        return counts


def fit_id_table(
    catalogue: Catalogue, counts: Counts, training: Training, earlier: Catalogue | None
) -> None:
    """`counts` has each index's training rows."""
    if catalogue.role == "item" and training.events.history:
        counts = training.count(catalogue, training.before, training.joining)
    rows = padded(earlier.rows if earlier else np.zeros(0, np.int32), catalogue.size)
    if earlier:
        new = _in_order_of_arrival(catalogue, counts, training)
    else:
        new = np.flatnonzero(counts >= training.events.min_count)
    new = new[(rows[new] == UNKNOWN) & (new != UNKNOWN)]
    if catalogue.role == "item" and not (len(new) or rows.any()):
        raise EyecatchError(
            f"no item has the {training.events.min_count:,} training rows that min_count asks for.",
            "Lower it.",
        )
    rows[new] = rows.max() + 1 + np.arange(len(new))
    np.save(catalogue.folder / "rows.npy", rows)
    np.save(catalogue.folder / "counts.npy", np.bincount(rows, counts).astype(np.int64))


def _in_order_of_arrival(catalogue: Catalogue, counts: Counts, training: Training) -> Counts:
    """List indices as they reach `min_count`, so it doesn't matter how many steps rows join in."""
    lacking = training.events.min_count - counts + training.count(catalogue, training.joining)
    arrived = [np.zeros(0, np.int64)]
    for seen in training.sightings(catalogue.role, training.joining):
        indices = seen[lacking[seen] > 0]
        order, turns = np.argsort(indices, kind="stable"), np.empty(len(indices), np.int64)
        turns[order] = np.arange(len(order)) - indices[order].searchsorted(indices[order]) + 1
        arrived.append(indices[turns == lacking[indices]].astype(np.int64))
        np.subtract.at(lacking, indices, 1)
    return np.concatenate(arrived)
