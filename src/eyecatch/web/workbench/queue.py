"""The queue as it is shown: each job with its progress, its use of the machine, and its run."""

import shlex
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from eyecatch.api.jobs import find_worker, list_jobs
from eyecatch.jobs import Job, Worker, open_store
from eyecatch.jobs.job import now
from eyecatch.jobs.runs import run_of
from eyecatch.jobs.usage import Meter, Usage, Use
from eyecatch.jobs.watching import Progress, last_words, progress_of
from eyecatch.web.workbench.run_index import RunIndex

PAGE_JOBS = 50

_meter = Meter()


class _Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Watched(_Record):
    job: Job
    command: str
    seconds: float | None
    """That its last attempt has taken."""
    progress: Progress | None
    use: Use | None
    last_words: str | None
    """What a failed job printed last."""
    run: str | None
    """Its run, if that is still there."""
    colour: int | None


class Queue(_Record):
    worker: Worker | None
    usage: Usage
    counts: dict[str, int]
    """By state."""
    total: int
    jobs: list[Watched]
    """One page of them: running, then queued in their turn, then ended with the latest first."""


def queue(index: RunIndex, page: int = 1) -> Queue:
    jobs = sorted(list_jobs(workspace=index.home.root), key=_place)
    states = [job.state for job in jobs]
    usage = _meter.read([job for job in jobs if job.state == "running"])
    return Queue(
        worker=find_worker(workspace=index.home.root),
        usage=usage,
        counts={state: states.count(state) for state in dict.fromkeys(states)},
        total=len(jobs),
        jobs=_watch(index, jobs[(page - 1) * PAGE_JOBS :][:PAGE_JOBS], usage),
    )


def watch(index: RunIndex, job: Job) -> Watched:
    return _watch(index, [job], _meter.read(list_jobs("running", workspace=index.home.root)))[0]


def _place(job: Job) -> tuple[int, float, int]:
    if job.finished:
        return 2, -(job.ended or job.submitted).timestamp(), -job.id
    return int(job.state == "queued"), -job.priority, job.id


def _watch(index: RunIndex, jobs: Sequence[Job], usage: Usage) -> list[Watched]:
    watched = []
    with open_store(index.home) as store:
        for job in jobs:
            record = run.record() if (run := run_of(job, index.home)) else None
            began = None if job.state == "queued" else job.started
            watched.append(
                Watched(
                    job=job,
                    command=shlex.join(job.command),
                    seconds=((job.ended or now()) - began).total_seconds() if began else None,
                    progress=progress_of(store, job),
                    use=usage.jobs.get(job.id) if job.state == "running" else None,
                    last_words=last_words(store, job),
                    run=record.name if record else None,
                    colour=index.colour(record) if record else None,
                )
            )
    return watched
