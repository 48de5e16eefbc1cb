"""A split's fixed-width rows, and the loader that makes batches of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.columns import Columns
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.histories import Histories
from eyecatch.data.shuffle import Shuffle
from eyecatch.data.storage import Rows, preload
from eyecatch.errors import EyecatchError
from eyecatch.hashing import key_of

if TYPE_CHECKING:
    from eyecatch.data.batch import Batch

SPLITS = ("train", "valid", "test")
SHUFFLED_AT_ONCE = 1 << 15


def row_type(columns: Columns, *, rated: bool) -> np.dtype[np.void]:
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
        ]
    )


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

    def gather(self, positions: NDArray[np.int64]) -> "Batch":
        """Return the rows at `positions`."""
        # Imported here because registering and listing datasets do without torch.
        import torch

        from eyecatch.data.batch import Batch

        rows = np.asarray(self.rows).take(positions)
        categorical, numeric = self.featurizer.features(rows)
        missing = np.isnan(numeric)
        np.putmask(numeric, missing, 0)
        history, offsets = self.histories.gather(rows["history_start"], rows["history_length"])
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
        size, start = len(self.split), self.start
        order = Shuffle(size, key_of(self.seed, "order", self.epoch)) if self.shuffle else None
        self.epoch, self.start = self.epoch + 1, 0
        step = max(SHUFFLED_AT_ONCE // self.batch_size, 1) * self.batch_size
        for first in range(start, size, step):
            positions = np.arange(first, min(first + step, size))
            if order:
                positions = order(positions)
            for offset in range(0, len(positions), self.batch_size):
                batch = positions[offset : offset + self.batch_size]
                yield self.split.gather(np.ascontiguousarray(batch[self.rank :: self.ranks]))
