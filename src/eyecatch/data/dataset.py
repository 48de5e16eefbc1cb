"""One version of a stored dataset."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.featurizer import Featurizer
from eyecatch.data.histories import Histories
from eyecatch.data.lineage import Ancestor, rows_trained_by
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.reading import Source
from eyecatch.data.spec import Spec
from eyecatch.data.split import SPLITS, Split
from eyecatch.data.storage import open_rows
from eyecatch.data.summary import Summary
from eyecatch.errors import EyecatchError
from eyecatch.workspace import Workspace, read_record

if TYPE_CHECKING:
    from eyecatch.data.interactions import Interactions
    from eyecatch.data.preparing.new_rows import NewRows

RECORD = "dataset.json"


def open_splits(folder: Path, featurizer: Featurizer, histories: Histories) -> list[Split]:
    """Map the training, validation and test rows that a dataset's folder holds."""
    return [
        Split(name, open_rows(folder / f"{name}.npy"), featurizer, histories) for name in SPLITS
    ]


@dataclass(frozen=True)
class Share:
    """One machine of several, in `torchrun`'s words."""

    nnodes: int
    node_rank: int
    nproc_per_node: int

    def __post_init__(self) -> None:
        if not 0 <= self.node_rank < self.nnodes or self.nproc_per_node < 1:
            raise EyecatchError(
                f"there is no machine with {self}.",
                "Count machines from 0, and give each at least one process.",
            )

    def __str__(self) -> str:
        return (
            f"--nnodes {self.nnodes} --node-rank {self.node_rank} "
            f"--nproc-per-node {self.nproc_per_node}"
        )

    def holds(self, items: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Tell which catalogue indices this machine's ranks own."""
        held: NDArray[np.bool_] = items // self.nproc_per_node % self.nnodes == self.node_rank
        return held


@dataclass(frozen=True, eq=False)
class Dataset:
    """Splits, and all that was fitted on them. It never changes."""

    name: str
    version: int
    folder: Path = field(repr=False)
    created: datetime = field(repr=False)
    fingerprint: str = field(repr=False)
    """A hash of all that training reads. Every copy of a version has it, and every share."""
    lineage: list[Ancestor] = field(repr=False)
    """The versions that it was appended to, oldest first."""
    share: Share | None = field(repr=False)
    """The machine whose raw features alone it holds, if it isn't whole."""
    spec: Spec = field(repr=False)
    summary: Summary = field(repr=False)
    settled: dict[str, dict[str, str]] = field(repr=False)
    """By table: day order, decimal marks and rows left out, for later files."""
    end: int = field(repr=False)
    """The time of its last event, as rows hold it."""
    featurizer: Featurizer = field(repr=False)
    raw_features: dict[str, RawFeatures] = field(repr=False)
    """For those of `image`, `text` and `audio` that its items have."""
    train: Split = field(repr=False)
    valid: Split = field(repr=False)
    test: Split = field(repr=False)
    first_row: int = field(default=0, repr=False)
    """How many of the version's rows come before `train`: none, except in `with_held_out`."""
    histories_from: int | None = field(default=None, repr=False)
    """In a bundle's snapshot, which has no rows: the earliest time whose histories it has."""

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        record = read_record(folder / RECORD, since=2)
        spec = Spec.model_validate(record["spec"]).at(Path(record["base"]))
        summary = Summary.model_validate(record["summary"])
        featurizer = Featurizer.open(folder / "featurizer")
        train, valid, test = open_splits(folder, featurizer, Histories.open(folder / "histories"))
        return cls(
            spec.name,
            record.get("version") or int(folder.name),
            folder,
            datetime.fromisoformat(record["created"]),
            record["fingerprint"],
            [Ancestor(**ancestor) for ancestor in record["lineage"]],
            Share(**record["share"]) if record["share"] else None,
            spec,
            summary,
            record["settled"],
            record["end"],
            featurizer,
            {each.name: RawFeatures.open(folder / each.key) for each in summary.media},
            train,
            valid,
            test,
            record.get("first_row", 0),
            record.get("histories_from"),
        )

    @property
    def ref(self) -> str:
        """The name that pins this version, such as `shop@3`."""
        return f"{self.name}@{self.version}"

    @property
    def is_refit(self) -> bool:
        """Whether its held-out rows are trained on, as in `with_held_out`."""
        return bool(self.first_row)

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.folder.parents[2])

    @property
    def splits(self) -> list[Split]:
        return [self.train, self.valid, self.test]

    @cached_property
    def interactions(self) -> "Interactions":
        """All that each user has met."""
        # This and the next two are imported late because `preparing` builds on this module.
        from eyecatch.data.interactions import Interactions

        return Interactions.of(self)

    @cached_property
    def item_table(self) -> pa.Table:
        """Every column of the item table, with a row for each catalogue index."""
        from eyecatch.data.preparing.side_tables import typed_item_table

        return typed_item_table(self)

    def as_ancestor(self) -> Ancestor:
        values = [len(column.values) for column in self.featurizer.categorical]
        return Ancestor(self.fingerprint, len(self.train), sum(map(len, self.splits)), values)

    def unseen_from(self, earlier: "Dataset") -> int:
        """Return the position in `train` of the first row that a model of `earlier` hasn't seen.

        `earlier` is this version, one that it was appended to, or `with_held_out` of such a one.
        Each of its tables is then the start of the same table here.
        """
        if earlier.fingerprint == self.fingerprint:
            return len(self.train)
        seen = rows_trained_by(earlier.fingerprint, [*self.lineage, self.as_ancestor()])
        if seen is None:
            raise EyecatchError(
                f"{self.ref} was not made from {earlier.ref} by appending, so their ids have "
                "other rows.",
                f"Start from a run on {self.ref} or on a version that it was appended to, or "
                "train from nothing.",
            )
        if seen > self.first_row + len(self.train):
            raise EyecatchError(
                f"a model that was refitted on {earlier.ref} has trained on rows that {self.ref} "
                "holds out, so its metrics would be too good.",
                "Warm-start from the run that was refitted.",
            )
        return max(seen - self.first_row, 0)

    def read(
        self, source: Source, *, labelled: bool, keep: str | None = None, scratch: Path
    ) -> "AbstractContextManager[NewRows]":
        """Prepare a file or a frame as this dataset's own events were, to score or evaluate it.

        Unless `labelled`, the label column is never read. `keep` names a column to slice by, of
        the source or of a side table. The rows live under `scratch` until the block ends.
        """
        from eyecatch.data.preparing.new_rows import read_new_rows

        return read_new_rows(self, source, labelled=labelled, keep=keep, scratch=scratch)
