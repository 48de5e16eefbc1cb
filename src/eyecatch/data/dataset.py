"""One version of a stored dataset."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from eyecatch.data.featurizer import Featurizer
from eyecatch.data.histories import Histories
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.reading import Source
from eyecatch.data.spec import Spec
from eyecatch.data.split import SPLITS, Split
from eyecatch.data.storage import open_rows
from eyecatch.data.summary import Summary
from eyecatch.workspace import Workspace, read_record

if TYPE_CHECKING:
    from eyecatch.data.preparing.new_rows import NewRows

RECORD = "dataset.json"


def open_splits(folder: Path, featurizer: Featurizer) -> list[Split]:
    """Map the training, validation and test rows that a dataset's folder holds."""
    histories = Histories.open(folder / "histories")
    return [
        Split(name, open_rows(folder / f"{name}.npy"), featurizer, histories) for name in SPLITS
    ]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Splits, and all that was fitted on them. It never changes."""

    name: str
    version: int
    folder: Path = field(repr=False)
    created: datetime = field(repr=False)
    fingerprint: str = field(repr=False)
    """A hash of all that training reads. Every copy of a version has it, and every share."""
    spec: Spec = field(repr=False)
    summary: Summary = field(repr=False)
    settled: dict[str, str] = field(repr=False)
    """The day order and decimal marks of the events' files, for new files that don't show them."""
    featurizer: Featurizer = field(repr=False)
    images: RawFeatures | None = field(repr=False)
    train: Split = field(repr=False)
    valid: Split = field(repr=False)
    test: Split = field(repr=False)

    @classmethod
    def open(cls, folder: Path) -> "Dataset":
        record = read_record(folder / RECORD)
        spec = Spec.model_validate(record["spec"])
        summary = Summary.model_validate(record["summary"])
        featurizer = Featurizer.open(folder / "featurizer")
        return cls(
            spec.name,
            int(folder.name),
            folder,
            datetime.fromisoformat(record["created"]),
            record["fingerprint"],
            spec,
            summary,
            record["settled"],
            featurizer,
            RawFeatures.open(folder / "images") if summary.images else None,
            *open_splits(folder, featurizer),
        )

    @property
    def ref(self) -> str:
        """The name that pins this version, such as `shop@3`."""
        return f"{self.name}@{self.version}"

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.folder.parents[2])

    def read(
        self, source: Source, *, labelled: bool, keep: str | None = None, scratch: Path
    ) -> "AbstractContextManager[NewRows]":
        """Prepare a file or a frame as this dataset's own events were, to score or evaluate it.

        Unless `labelled`, the label column is never read. `keep` names a column to slice by, of
        the source or of a side table. The rows live under `scratch` until the block ends.
        """
        # Imported here because `preparing` builds on this module.
        from eyecatch.data.preparing.new_rows import read_new_rows

        return read_new_rows(self, source, labelled=labelled, keep=keep, scratch=scratch)
