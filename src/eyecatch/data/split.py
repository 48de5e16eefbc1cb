"""A split's fixed-width rows, and the loader that makes batches of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.columns import Columns, unpack
from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.histories import Histories
from eyecatch.data.shuffle import batch_positions
from eyecatch.data.storage import Rows, preload
from eyecatch.errors import EyecatchError

if TYPE_CHECKING:
    from eyecatch.data.batch import Batch

SPLITS = ("train", "valid", "test")
LATEST = 2**63 - 1
"""The time of a row that has none."""


def row_type(columns: Columns, *, rated: bool, requests: bool = False) -> np.dtype[np.void]:
    """Return the stored form of an event. One record a row is one cache miss a row."""
    return np.dtype(
        [
            ("time", np.int64),
            ("history_start", np.int64),
            ("user", np.int32),
            ("item", np.int32),
            ("history_length", np.int16),
            ("label", np.int8),
            # Tells a blank user from one that the dataset lacks: both have index 0.
            ("anonymous", np.bool_),
            ("categorical", np.int32, (len(columns.categorical),)),
            ("numeric", np.float32, (len(columns.numeric),)),
            *([("rating", np.float32)] if rated else []),
            # The time from which events are hidden from the row. Elsewhere it follows from `time`.
            *([("cutoff", np.int64)] if requests else []),
        ]
    )


def cutoffs(rows: Rows, events: EventsSpec) -> NDArray[np.int64]:
    """Return the time from which events are hidden from each row."""
    return np.asarray(rows["cutoff"] if events.request else rows["time"] - events.delay)


@dataclass(frozen=True, eq=False)
class Split:
    """Rows that are ready for a model. They stay on disk."""

    name: str
    rows: Rows = field(repr=False)
    """The memory-mapped records, of `row_type`."""
    featurizer: Featurizer = field(repr=False)
    histories: Histories = field(repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def batches(
        self,
        batch_size: int,
        *,
        shuffle: bool | None = None,
        seed: int = 0,
        epoch: int = 0,
        start: int = 0,
        rank: int = 0,
        ranks: int = 1,
    ) -> "Loader":
        """Return a loader, which shuffles the training split and no other unless told.

        `start` skips that many rows of the first epoch's order, to resume it. Of `ranks`
        processes, each gets every batch's rows `rank::ranks`, which at the end may be none.
        """
        if batch_size < 1 or start < 0:
            raise EyecatchError(
                f"batch_size is {batch_size} and start is {start}.",
                "Use a batch_size of 1 or more, and a start of 0 or more.",
            )
        if not 0 <= rank < ranks:
            raise EyecatchError(f"there is no rank {rank} of {ranks}.", "Count ranks from 0.")
        shuffle = self.name == "train" if shuffle is None else shuffle
        return Loader(self, batch_size, shuffle, seed, epoch, start, rank, ranks)

    def preload(self) -> None:
        """Bring in from disk what training reads at random, where there is memory for it."""
        preload(self.rows)
        preload(self.histories.items)

    def whole(self) -> "Batch":
        """Return all rows as one batch."""
        return self.gather(np.arange(len(self)))

    def pair(self, position: int, items: NDArray[np.int64]) -> "Batch":
        """Return one row once for each of `items` as its candidate, with one history for all."""
        rows = np.asarray(self.rows)[position : position + 1].repeat(len(items))
        rows["item"] = items
        return self._batch(rows, np.arange(len(items)), rows[:1])

    def gather(self, positions: NDArray[np.int64]) -> "Batch":
        """Return the rows at `positions`."""
        rows = np.asarray(self.rows).take(positions)
        return self._batch(rows, positions, rows)

    def _batch(self, rows: Rows, positions: NDArray[np.int64], owners: Rows) -> "Batch":
        # Imported here because registering and listing datasets do without torch.
        import torch

        from eyecatch.data.batch import Batch

        categorical, numeric = self.featurizer.features(rows)
        categorical, members, member_offsets = unpack(self.featurizer.categorical, categorical)
        missing = np.isnan(numeric)
        np.putmask(numeric, missing, 0)
        history, offsets = self.histories.gather(owners["history_start"], owners["history_length"])
        return Batch(
            position=torch.from_numpy(positions),
            label=torch.from_numpy(rows["label"].astype(np.float32)),
            user=torch.from_numpy(rows["user"].astype(np.int64)),
            item=torch.from_numpy(rows["item"].astype(np.int64)),
            categorical=torch.from_numpy(categorical),
            numeric=torch.from_numpy(numeric),
            missing=torch.from_numpy(missing),
            history=torch.from_numpy(history),
            offsets=torch.from_numpy(offsets),
            members=torch.from_numpy(members),
            member_offsets=torch.from_numpy(member_offsets),
            shares_history=owners is not rows,
        )


@dataclass
class Loader:
    """The batches of one epoch. Iterating over it again gives the next epoch, from its start."""

    split: Split
    batch_size: int
    shuffle: bool
    seed: int
    epoch: int
    start: int
    rank: int
    ranks: int

    def __len__(self) -> int:
        return len(range(self.start, len(self.split), self.batch_size))

    def __iter__(self) -> Iterator["Batch"]:
        """Yield every row once. The loader moves on as soon as a batch has been asked for."""
        seed = self.seed if self.shuffle else None
        batches = batch_positions(len(self.split), self.batch_size, seed, self.epoch, self.start)
        self.epoch, self.start = self.epoch + 1, 0
        for batch in batches:
            yield self.split.gather(np.ascontiguousarray(batch[self.rank :: self.ranks]))
