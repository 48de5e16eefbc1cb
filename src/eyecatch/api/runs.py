"""Looking at runs, renaming them and removing them. None of it loads torch."""

from contextlib import suppress
from typing import TYPE_CHECKING

from eyecatch import tracking
from eyecatch.errors import EyecatchError
from eyecatch.tracking import Run, RunRecord
from eyecatch.tracking.runs import all_runs, name_taken
from eyecatch.workspace import Folder, Workspace, folder_name

if TYPE_CHECKING:
    from eyecatch.jobs import Job

TAKE_A_RUN = ("resume", "refit", "--warm-start")


def list_runs(*, group: str | None = None, workspace: Folder = None) -> list[RunRecord]:
    """Return the record of every run, or of one group's, oldest first."""
    records = tracking.list_runs(Workspace.locate(workspace))
    return [record for record in records if group in (None, record.group)]


def open_run(name: str, *, workspace: Folder = None) -> Run:
    """Open a run, to read its `record()`, `curves`, `histograms`, `graph()` and `embeddings`."""
    return tracking.open_run(name, Workspace.locate(workspace))


def rename_run(name: str, new_name: str, *, workspace: Folder = None) -> Run:
    """Rename a run that isn't training. The runs and jobs that name it follow."""
    from eyecatch.jobs import open_store  # Listing runs does without the queue.

    home = Workspace.locate(workspace)
    run, renamed = tracking.open_run(name, home), Run(home.runs / folder_name(new_name))
    if renamed == run:
        return run
    with open_store(home) as store, store.transaction(), run.attended(), run.claimed():
        if renamed.folder.exists():
            raise name_taken(new_name)
        for job in store.jobs():
            named = {job.run or job.name, job.settings.get("warm_start")} & {name, new_name}
            if named and not job.finished:
                raise EyecatchError(
                    f'{job.title} needs the name "{named.pop()}", and is {job.state}.',
                    "Wait for it, or cancel it.",
                    key="name",
                )
            if named:
                store.save(_with_new_name(job, name, new_name))
        run.folder.rename(renamed.folder)
    for other in all_runs(home):
        # One that is damaged, or is removed meanwhile, must not keep the rest from following.
        with suppress(EyecatchError, FileNotFoundError):
            if changes := _references(other.record(), name, new_name):
                other.update(**changes)
    return renamed


def _with_new_name(job: "Job", old: str, new: str) -> "Job":
    """A job that has ended may yet be retried, and must then find its runs."""
    words = list(job.command)
    for place, word in enumerate(words[:-1]):
        if word in TAKE_A_RUN and words[place + 1] == old and "eyecatch" in words[:place]:
            words[place + 1] = new
    parent = {"warm_start": new} if job.settings.get("warm_start") == old else {}
    run = new if job.run == old else job.run
    return job.changed(run=run, command=tuple(words), settings=job.settings | parent)


def _references(record: RunRecord, old: str, new: str) -> dict[str, object]:
    changes: dict[str, object] = {"warm_start": new} if record.warm_start == old else {}
    if old in record.offspring:
        changes["offspring"] = [new if each == old else each for each in record.offspring]
    if record.result.get("measured_on") == old:
        changes["result"] = record.result | {"measured_on": new}
    return changes


def remove_run(name: str, *, workspace: Folder = None) -> None:
    """Remove a run that isn't training."""
    run = open_run(name, workspace=workspace)
    with run.attended(), run.claimed():
        Workspace.locate(workspace).discard(run.folder)
