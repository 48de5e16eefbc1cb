"""What a job's command is told about its job, through the environment."""

import os

from eyecatch.tracking.runs import Run, find_run
from eyecatch.workspace import Workspace

JOB, ATTEMPT, RUN = "EYECATCH_JOB", "EYECATCH_ATTEMPT", "EYECATCH_RUN"


def retried() -> bool:
    """Whether this job's command has been started before."""
    return int(os.environ.get(ATTEMPT, 1)) > 1


def take_job_run(name: str | None, workspace: Workspace) -> Run | None:
    """Return this job's own run, to the first of its processes that asks for it or for any run."""
    own = os.environ.get(RUN)
    run = find_run(own, workspace) if own and name in (None, own) else None
    if not run or str(run.record().job) != os.environ.get(JOB):
        return None
    attempt = f"{os.environ.get(ATTEMPT)}-{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}"
    try:
        (run.folder / f"taken-{attempt}").touch(exist_ok=False)
    except FileExistsError:
        return None
    return run
