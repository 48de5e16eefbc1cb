"""One stored version of a dataset of labelled examples."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from eyecatch.data.dataset import RECORD
from eyecatch.data.fingerprints import fingerprint, fingerprint_of
from eyecatch.data.labelled.spec import LabelledSpec
from eyecatch.data.storage import open_table
from eyecatch.workspace import Workspace, read_record, write_record


class LabelledSummary(BaseModel):
    """What a dataset holds, for a person to check."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    rows: dict[str, int]
    counts: dict[str, dict[str, int]]
    """By split: the files of each class; or the matches, questions and answered questions."""
    classes: list[str] = []
    """A row's `label` is a position in this list."""
    modality: str = "text"
    warnings: list[str] = []


@dataclass(frozen=True, eq=False)
class LabelledDataset:
    """Pairs of texts, or classified files, in three splits. It never changes."""

    name: str
    version: int
    folder: Path = field(repr=False)
    created: datetime = field(repr=False)
    fingerprint: str = field(repr=False)
    """A hash of all that training reads."""
    spec: LabelledSpec = field(repr=False)
    summary: LabelledSummary = field(repr=False)

    @classmethod
    def open(cls, folder: Path) -> "LabelledDataset":
        record = read_record(folder / RECORD)
        spec = LabelledSpec.model_validate(record["spec"])
        return cls(
            spec.name,
            int(folder.name),
            folder,
            datetime.fromisoformat(record["created"]),
            record["fingerprint"],
            spec,
            LabelledSummary.model_validate(record["summary"]),
        )

    @property
    def ref(self) -> str:
        """The name that pins this version, such as `faq@3`."""
        return f"{self.name}@{self.version}"

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.folder.parents[2])

    def rows(self, split: str) -> pa.Table:
        """Map a split: `question`, `left`, `right` and `label`, or `path`, `digest` and `label`."""
        return open_table(rows_file(self.folder, split))


def rows_file(folder: Path, split: str) -> Path:
    return folder / "rows" / f"{split}.arrow"


def write_dataset_record(folder: Path, spec: LabelledSpec, summary: LabelledSummary) -> None:
    """Complete a folder whose rows have been written."""
    record = {
        "spec": spec.model_dump(mode="json", exclude_none=True),
        "created": datetime.now(UTC).isoformat(),
        # The rows hold each file's digest, so they stand for the files too.
        "fingerprint": fingerprint_of(fingerprint(folder / "rows"), *summary.classes),
        "summary": summary.model_dump(mode="json"),
    }
    write_record(folder / RECORD, record)
