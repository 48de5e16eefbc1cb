"""A dataset as a bundle holds it: no rows and no raw features, and only the latest histories."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from pyarrow import compute as pc

from eyecatch.data import interactions
from eyecatch.data.dataset import RECORD, Dataset
from eyecatch.data.events_spec import MICROSECONDS
from eyecatch.data.histories import Histories, entries_of
from eyecatch.data.preparing.media import DIGESTS
from eyecatch.data.preparing.rows import REQUESTS
from eyecatch.data.raw_features import write_no_features
from eyecatch.data.split import SPLITS
from eyecatch.data.storage import CHUNK_ROWS, open_table, write_table, writing_array
from eyecatch.media import MODALITIES
from eyecatch.workspace import read_record, write_record

LONGEST_REQUEST = MICROSECONDS["d"]
SIDE_TABLES = ("items.arrow", "users.arrow", "item-attributes.arrow", "positives.arrow")


def write_snapshot(dataset: Dataset, folder: Path) -> None:
    """Write all that scoring rows after its end takes, as a folder that `Dataset.open` reads."""
    events, source = dataset.spec.events, dataset.folder
    dataset.featurizer.save(folder / "featurizer")
    for name in SPLITS:
        np.save(folder / f"{name}.npy", dataset.train.rows[:0])
    for name in SIDE_TABLES:
        if (source / name).exists():
            shutil.copyfile(source / name, folder / name)
    horizon = dataset.end - events.delay
    if events.request:
        horizon = min(horizon, dataset.end - LONGEST_REQUEST)
        going = open_table(source / REQUESTS).filter(pc.field("start") >= horizon)
        write_table(folder / REQUESTS, going.to_reader())
    longest = dataset.featurizer.history_length
    _write_latest(dataset.train.histories, horizon, longest, folder / "histories")
    interactions.Interactions.of(dataset)
    shutil.copytree(source / interactions.FOLDER, folder / interactions.FOLDER)
    for modality in dataset.summary.media:
        write_no_features(folder / modality.key, source / modality.key)
        if (digests := source / modality.key / DIGESTS).exists():
            shutil.copyfile(digests, folder / modality.key / DIGESTS)
    write_record(folder / RECORD, _record(dataset))


def _write_latest(histories: Histories, horizon: int, longest: int, folder: Path) -> None:
    """Keep each user's history as it was at `horizon`, and their clicks since."""
    folder.mkdir()
    users = np.arange(len(histories.offsets) - 1, dtype=np.int32)
    starts, _ = histories.cut(users, np.full(len(users), horizon), longest)
    lengths = histories.offsets[1:] - starts
    np.save(folder / "offsets.npy", np.r_[0, lengths.cumsum()])
    with (
        writing_array(folder / "items.npy", np.int32) as append_items,
        writing_array(folder / "times.npy", np.int64) as append_times,
    ):
        for first in range(0, len(users), CHUNK_ROWS):
            entries, _ = entries_of(starts[first:][:CHUNK_ROWS], lengths[first:][:CHUNK_ROWS])
            append_items(histories.items[entries])
            append_times(histories.times[entries])


def _record(dataset: Dataset) -> dict[str, Any]:
    """Return the dataset's record, less all that names a place on this machine."""
    record = read_record(dataset.folder / RECORD)
    spec, summary = record["spec"], dataset.summary.model_dump(mode="json")
    summary["warnings"] = []
    by_split = isinstance(spec["events"]["path"], dict)
    spec["events"]["path"] = {name: [] for name in SPLITS} if by_split else []
    for table in ("items", "users"):
        spec[table]["path"] = spec[table]["path"] and [f"{table}.arrow"]
    for folder in ("images", "audio"):
        spec["items"][folder] = spec["items"][folder] and folder
    for name, modality in MODALITIES.items():
        if (encoder := Path(spec["encoders"][name])).is_absolute():
            spec["encoders"][name] = f"local/{encoder.name}"
        if summary[modality.key]:
            summary[modality.key]["unreadable_files"] = []
    return record | {
        "spec": spec,
        "base": ".",
        "summary": summary,
        "version": dataset.version,
        "first_row": dataset.first_row,
        "histories_from": dataset.end if dataset.featurizer.history_length else None,
    }
