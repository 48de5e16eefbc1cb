"""A job's run, which all its attempts share."""

from contextlib import suppress

from eyecatch.errors import EyecatchError
from eyecatch.jobs.job import Job
from eyecatch.tracking import Run, RunRecord, create_run, find_run
from eyecatch.tracking.runs import State
from eyecatch.workspace import Workspace


def run_of(job: Job, home: Workspace) -> Run | None:
    """Return the job's run, unless that has been removed, and its name perhaps taken since."""
    run = find_run(job.run, home) if job.run else None
    return run if run and (job.resumes or run.record().job == job.id) else None


def make_run(job: Job, home: Workspace) -> Run:
    settings = dict(job.settings)
    seed = settings.pop("seed") if type(settings.get("seed")) is int else None
    record = RunRecord(
        name=job.name,
        dataset=job.dataset,
        seed=seed,
        settings=settings,
        group=job.group,
        job=job.id,
    )
    try:
        return create_run(record, home)
    except EyecatchError:
        return create_run(record, home, numbered=True)


def reopen_run(run: Run) -> None:
    if not _is_trained(run.record()):
        run.update(state="running", error=None)


def end_run(job: Job, home: Workspace, state: State, reason: str | None) -> None:
    """Say how the job ended. If that can't be stored, the job must end all the same."""
    with suppress(OSError, EyecatchError):
        if not (run := run_of(job, home)):
            return
        record, error = run.record(), reason and f"job {job.id}: {reason}"
        # The program's own account says more than an exit status.
        failed = record.state == "failed" and state in ("done", "failed")
        if not failed and not _is_trained(record):
            run.update(state=state, error=error)
        for name in record.offspring if state != "done" else []:
            other = find_run(name, home)
            if other and other.record().state in ("died", "interrupted"):
                other.update(state=state, error=error)


def _is_trained(record: RunRecord) -> bool:
    """Built-in training that is done has its weights and results, whatever comes after."""
    return record.model is not None and record.state == "done"
