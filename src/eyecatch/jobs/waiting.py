"""Why a job is still queued."""

from collections.abc import Iterable

from eyecatch.jobs.job import Job, Worker, now

NO_WORKER = "no worker is running."


def explained(jobs: Iterable[Job], worker: Worker | None) -> list[Job]:
    """Fill in `waiting`, which changes with the time and the worker, and so isn't stored."""
    return [
        job.changed(waiting=obstacle(job, worker) or _delay(job)) if job.state == "queued" else job
        for job in jobs
    ]


def obstacle(job: Job, worker: Worker | None) -> str | None:
    """Name what keeps a queued job from starting until someone does something about it."""
    if not worker:
        return NO_WORKER
    if job.gpus > len(worker.gpus):
        needed = f"{job.gpus} GPU{'s' * (job.gpus > 1)}"
        return f"it needs {needed}, and the worker has {len(worker.gpus) or 'none'}."
    return None


def _delay(job: Job) -> str:
    if job.awaited:
        return f"it waits for job {', '.join(map(str, job.awaited))}."
    if job.not_before and (left := (job.not_before - now()).total_seconds()) > 0:
        return f"it is tried again in {left:.0f} s."
    return f"it waits for a slot{' and GPUs' * bool(job.gpus)}."
