"""The data behind a run's weights."""

from eyecatch.data import Dataset, open_dataset, with_held_out
from eyecatch.tracking import RunRecord
from eyecatch.workspace import Workspace


def dataset_of(record: RunRecord, workspace: Workspace) -> Dataset:
    """Open what a run trains on, which also gives its tables' rows their meaning."""
    dataset = open_dataset(record.built_in()[1], workspace)
    return with_held_out(dataset) if record.refit else dataset
