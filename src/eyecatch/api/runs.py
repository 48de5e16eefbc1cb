"""Looking at runs, comparing them and removing them. None of it loads torch."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from eyecatch import tracking
from eyecatch.errors import EyecatchError
from eyecatch.tracking import Run, RunRecord
from eyecatch.workspace import Folder, Workspace


class Comparison(BaseModel):
    """Runs on one dataset, best on validation first, and the settings in which they differ."""

    dataset: str
    runs: list[RunRecord]
    differing: dict[str, list[Any]]


def list_runs(*, workspace: Folder = None) -> list[RunRecord]:
    """Return every run's record, oldest first."""
    return tracking.list_runs(Workspace.locate(workspace))


def open_run(name: str, *, workspace: Folder = None) -> Run:
    """Open a run, to read its `record()` and its `curves`."""
    return tracking.open_run(name, Workspace.locate(workspace))


def remove_run(name: str, *, workspace: Folder = None) -> None:
    """Remove a run that isn't training."""
    run = open_run(name, workspace=workspace)
    with run.claimed():
        Workspace.locate(workspace).discard(run.folder)


def compare_runs(names: Sequence[str], *, workspace: Folder = None) -> Comparison:
    """Rank runs by validation AUC. They must have been validated on the same rows."""
    records = [open_run(name, workspace=workspace).record() for name in dict.fromkeys(names)]
    if len({record.dataset for record in records}) != 1:
        listed = ", ".join(f"{record.name} is on {record.dataset}" for record in records)
        raise EyecatchError(
            f"runs that weren't measured on the same rows can't be ranked: {listed}.",
            'Compare runs of one dataset version, or use "eyecatch evaluate" on one file for each.',
        )
    records.sort(key=lambda record: -(record.result.get("valid", {}).get("auc") or 0))
    chosen = [{"model": record.model, "seed": record.seed, **record.settings} for record in records]
    differing = {
        key: [each.get(key) for each in chosen]
        for key in dict.fromkeys(key for each in chosen for key in each)
        if len({repr(each[key]) for each in chosen if key in each}) > 1
    }
    return Comparison(dataset=records[0].dataset, runs=records, differing=differing)
