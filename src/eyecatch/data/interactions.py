"""All that each user has met, liked or not: what is left out of their recommendations."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from filelock import FileLock
from numpy.typing import NDArray

from eyecatch.data.dataset import Dataset
from eyecatch.data.histories import Histories
from eyecatch.data.preparing.histories import write_by_user
from eyecatch.data.reading import connect
from eyecatch.data.split import Split
from eyecatch.data.storage import chunks, open_rows
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.workspace import publish

FOLDER = "interactions"
EARLIEST = -(2**63)
"""The time of every training event, where splits were given and so may overlap in time."""


@dataclass(frozen=True)
class Interactions:
    """The real events of all splits, by user and then by time."""

    events: Histories
    values: NDArray[np.float32]
    """`[entries]`: each one's rating, or else its label."""

    @classmethod
    def open(cls, folder: Path) -> "Interactions":
        return cls(Histories.open(folder), np.asarray(open_rows(folder / "values.npy")))

    @classmethod
    def of(cls, dataset: Dataset) -> "Interactions":
        """Open a dataset's. They are sorted when first asked for, and kept beside it."""
        folder = dataset.folder / FOLDER
        if not folder.exists():
            with FileLock(folder.with_suffix(".lock")), dataset.workspace.scratch() as scratch:
                if not folder.exists():
                    _write(Dataset.open(dataset.folder), scratch / FOLDER, scratch)
                    publish(scratch / FOLDER, folder)
        return cls.open(folder)


def real_events(dataset: Dataset, split: Split, *more: str) -> Iterator[dict[str, NDArray[Any]]]:
    """Yield a split's rows of known users, without sampled negatives, as plain columns.

    Those are `user`, `item`, any `more`, and `value`: the rating, or else the label.
    """
    value = "label" if dataset.spec.events.positive_from is None else "rating"
    for rows in chunks(split.rows):
        columns = {name: rows[name].copy() for name in ("user", "item", *more)}
        columns["value"] = rows[value].astype(np.float32)
        real = columns["user"] != UNKNOWN
        real &= True if dataset.spec.events.label else rows["label"] == 1
        yield columns if real.all() else {name: each[real] for name, each in columns.items()}


def _write(dataset: Dataset, folder: Path, scratch: Path) -> None:
    def batches() -> Iterator[pa.RecordBatch]:
        for split in dataset.splits:
            timeless = split.name == "train" and not dataset.spec.events.split_by_time
            for rows in real_events(dataset, split, "time"):
                times = np.full(len(rows["time"]), EARLIEST) if timeless else rows["time"]
                columns = [rows["user"], rows["item"], times, rows["time"], rows["value"]]
                yield pa.record_batch(columns, schema)

    schema = pa.schema(
        {
            "user": "int32",
            "item": "int32",
            "time": "int64",
            "true_time": "int64",
            "value": "float32",
        }
    )
    users = dataset.featurizer.users.size if dataset.featurizer.users else 1
    with connect(scratch) as db:
        db.register("arriving", pa.RecordBatchReader.from_batches(schema, batches()))
        db.execute("CREATE TABLE met AS FROM arriving")
        ties = "p.true_time, p.item, p.value"
        write_by_user(db, "met p", ties, users, folder, scratch, ', p.value AS "values"')
