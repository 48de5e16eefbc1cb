"""Looking at runs, annotating them and removing them. None of it loads torch."""

from eyecatch import tracking
from eyecatch.tracking import Run, RunRecord
from eyecatch.workspace import Folder, Workspace


def list_runs(*, group: str | None = None, workspace: Folder = None) -> list[RunRecord]:
    """Return the record of every run, or of one group's, oldest first."""
    records = tracking.list_runs(Workspace.locate(workspace))
    return [record for record in records if group in (None, record.group)]


def open_run(name: str, *, workspace: Folder = None) -> Run:
    """Open a run, to read its `record()`, `curves`, `histograms`, `graph()` and `embeddings`."""
    return tracking.open_run(name, Workspace.locate(workspace))


def remove_run(name: str, *, workspace: Folder = None) -> None:
    """Remove a run that isn't training."""
    run = open_run(name, workspace=workspace)
    with run.attended(), run.claimed():
        Workspace.locate(workspace).discard(run.folder)
