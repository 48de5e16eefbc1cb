"""The runs of a job's command, which learns of its job through the environment."""

import os
from itertools import count

from eyecatch.tracking.runs import Run, RunRecord, create_run, find_run
from eyecatch.workspace import Workspace

JOB, ATTEMPT, RUN = "EYECATCH_JOB", "EYECATCH_ATTEMPT", "EYECATCH_RUN"


def retried() -> bool:
    """Whether this job's command has been started before."""
    return int(os.environ.get(ATTEMPT, 1)) > 1


def job_run(workspace: Workspace) -> Run | None:
    """Return the run of the job that this process is part of, if that is in this workspace."""
    run = find_run(name, workspace) if (name := os.environ.get(RUN)) else None
    return run if run and str(run.record().job) == os.environ.get(JOB) else None


def take_turn(own: Run) -> int:
    """Count, from 0, the requests for an unnamed run by all of this attempt's processes.

    The first gets the job's own run. A retry counts again, and so finds the same runs.
    """
    attempt = f"{os.environ.get(ATTEMPT)}-{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}"
    for turn in count():
        try:
            (own.folder / f"turn-{attempt}-{turn}").touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return turn


def take_job_run(name: str | None, workspace: Workspace) -> Run | None:
    """Return the job's own run, to the first that asks for it or for any run."""
    own = job_run(workspace)
    return own if own and name in (None, own.record().name) and not take_turn(own) else None


def create_run_in_job(record: RunRecord, workspace: Workspace, *, numbered: bool = False) -> Run:
    """Make a run. In a job, it joins the job's group, and ends when the job does."""
    if not (own := job_run(workspace)):
        return create_run(record, workspace, numbered=numbered)
    keys = {"job", "group"} | (set() if record.model else {"dataset", "seed", "settings"})
    inherited = record.model_copy(update=own.record().model_dump(include=keys))
    own.add_offspring((run := create_run(inherited, workspace, numbered=numbered)).record().name)
    return run
