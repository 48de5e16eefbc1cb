"""Looking at jobs, steering them, and working through them. None of it loads torch."""

import math
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Event

from eyecatch.api.submitting import pin_dataset
from eyecatch.errors import EyecatchError
from eyecatch.formatting import printable
from eyecatch.interrupts import deferred_signals
from eyecatch.jobs import Job, JobState, Store, Worker, open_store, transitions
from eyecatch.jobs.gpus import installed_gpus, named_gpus, visible_gpus
from eyecatch.jobs.locks import is_held
from eyecatch.jobs.output import Output, read_output
from eyecatch.jobs.processes import identify
from eyecatch.jobs.recovery import recover
from eyecatch.jobs.scheduler import Scheduler
from eyecatch.jobs.waiting import NO_WORKER, explained, obstacle
from eyecatch.progress import notify
from eyecatch.ranks.launcher import threads_for
from eyecatch.workspace import Folder, Workspace

POLL_SECONDS = 0.05
PATIENCE_SECONDS = 2.0
"""A worker that was started just before a wait gets this long to appear."""
MOST_SLOTS = 1024
MOST_EXPLAINED = 100
PIECE_BYTES = 1 << 20


def list_jobs(*states: JobState, group: str | None = None, workspace: Folder = None) -> list[Job]:
    """Return every job, or those in some states or of one group, oldest first."""
    with _current(workspace) as store:
        jobs = (job for job in store.jobs(*states) if group in (None, job.group))
        return explained(jobs, store.worker())


def open_job(id: int, *, workspace: Folder = None) -> Job:
    """Return a job as it is now."""
    with _current(workspace) as store:
        return _explained(store, store.job(id))


def find_worker(*, workspace: Folder = None) -> Worker | None:
    """Return the workspace's worker, if one is running."""
    with open_store(Workspace.locate(workspace)) as store:
        return store.worker()


def job_logs(
    id: int, *, offset: int = 0, limit: int | None = None, workspace: Folder = None
) -> Output:
    """Read up to `limit` bytes of a job's output. A negative `offset` counts from its end."""
    with _current(workspace) as store:
        job = store.job(id)
        return read_output(store.log(job), offset, limit, ended=job.finished)


def stream_logs(id: int, *, follow: bool = True, workspace: Folder = None) -> Iterator[str]:
    """Yield a job's output in pieces: until the job ends, or without `follow`, what there is."""
    offset, pause = 0, _Pause(workspace)
    while True:
        piece = job_logs(id, offset=offset, limit=PIECE_BYTES, workspace=workspace)
        offset = piece.offset
        if piece.text:
            yield piece.text
        elif piece.complete or not follow:
            return
        else:
            pause.wait([id])


def wait_jobs(
    ids: Iterable[int] | None = None, *, timeout: float | None = None, workspace: Folder = None
) -> list[Job]:
    """Return these jobs once they have ended and their curves are stored.

    With no `ids`, wait until the queue is empty, and return the jobs that were waited for.
    Raises `TimeoutError` after `timeout` seconds.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    pause = _Pause(workspace)
    with _current(workspace) as store:
        wanted = {store.job(id).id for id in ids or ()}
        while True:
            unfinished = store.unfinished_ids()
            if ids is None:
                wanted |= unfinished
            if not (pending := sorted(wanted & unfinished)):
                jobs = [job for id in sorted(wanted) if (job := store.find(id))]
                closing = jobs if ids is not None else store.jobs()
                if not (pending := [j.id for j in closing if is_held(store.runner_lock(j))]):
                    return jobs
            if time.monotonic() > deadline:
                raise TimeoutError(f"job {pending[0]} hasn't ended after {timeout:g} s")
            pause.wait(pending)
            _recover(store)


def cancel_jobs(ids: Iterable[int], *, wait: bool = True, workspace: Folder = None) -> list[Job]:
    """End jobs with all their processes, and the jobs that wait for them. It needs no worker."""
    with _current(workspace) as store:
        with store.transaction():
            jobs = [transitions.cancel(store, id) for id in dict.fromkeys(ids)]
        while wait and store.unfinished_ids() & {job.id for job in jobs}:
            time.sleep(POLL_SECONDS)
            _recover(store)
        return [store.find(job.id) or job for job in jobs]


def cancel_job(id: int, *, wait: bool = True, workspace: Folder = None) -> Job:
    """Do that for one job."""
    return cancel_jobs([id], wait=wait, workspace=workspace)[0]


def set_priority(id: int, priority: int, *, workspace: Folder = None) -> Job:
    """Move a job in the queue. For a running one, this decides who may preempt it."""
    with _current(workspace) as store:
        return _explained(store, transitions.set_priority(store, id, priority))


def retry_job(id: int, *, workspace: Folder = None) -> Job:
    """Queue a failed or cancelled job again, with its run, and the jobs that ended with it."""
    with _current(workspace) as store:
        return _explained(store, transitions.retry(store, id))


def remove_jobs(ids: Iterable[int] | None = None, *, workspace: Folder = None) -> list[int]:
    """Forget these finished jobs, or else all of them, with their logs. Their runs stay."""
    with _current(workspace) as store:
        with store.transaction():
            finished = partial(store.jobs, "done", "failed", "cancelled")
            jobs = finished() if ids is None else [store.job(id) for id in dict.fromkeys(ids)]
            for job in jobs:
                if not job.finished:
                    raise EyecatchError(
                        f"job {job.id} is {job.state}, so it can't be removed.",
                        f'Cancel it first, with "eyecatch jobs cancel {job.id}".',
                    )
            store.delete(jobs)
        for job in jobs:
            shutil.rmtree(store.folder(job), ignore_errors=True)
        return [job.id for job in jobs]


def run_worker(
    slots: int = 1,
    *,
    gpus: Sequence[int | str] | None = None,
    until_empty: bool = False,
    stop: Event | None = None,
    workspace: Folder = None,
) -> None:
    """Start queued jobs, `slots` at a time, until Ctrl-C or SIGTERM, or until `stop` is set.

    `gpus` are as in `CUDA_VISIBLE_DEVICES`, and by default all that this process sees.
    """
    if not 1 <= slots <= MOST_SLOTS:
        raise EyecatchError(f"a worker can't have {slots} slots.", f"Use 1 to {MOST_SLOTS:,}.")
    devices = visible_gpus() if gpus is None else named_gpus(gpus)
    worker = Worker(
        process=identify(os.getpid()),
        slots=slots,
        gpus=devices,
        hides_gpus=bool(devices or installed_gpus()),
        threads=threads_for(slots) if slots > 1 else None,
    )
    home = Workspace.locate(workspace)
    with open_store(home, create=True) as store:
        scheduler = Scheduler(store, worker, partial(pin_dataset, home=home), _report)
        if stop:
            return scheduler.run(stop, until_empty=until_empty)
        with deferred_signals() as signalled:
            return scheduler.run(signalled, until_empty=until_empty)


def _report(line: str) -> None:
    notify(f"{time.strftime('%H:%M:%S')} {printable(line)}")


@contextmanager
def _current(workspace: Folder) -> Iterator[Store]:
    with open_store(Workspace.locate(workspace)) as store:
        _recover(store)
        yield store


def _recover(store: Store) -> None:
    """Do a worker's part when there is none, so that no job is shown as running for ever."""
    if not store.worker():
        recover(store)


def _explained(store: Store, job: Job) -> Job:
    return explained([job], store.worker())[0]


class _Pause:
    """The time between two looks. It says, once, what would keep a wait from ever ending."""

    def __init__(self, workspace: Folder) -> None:
        self._home, self._said = Workspace.locate(workspace), set[str]()
        self._due = time.monotonic() + PATIENCE_SECONDS

    def wait(self, ids: Sequence[int]) -> None:
        time.sleep(POLL_SECONDS)
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + PATIENCE_SECONDS
        with open_store(self._home) as store:
            worker = store.worker()
            for job in filter(None, map(store.find, ids[:MOST_EXPLAINED])):
                cause = obstacle(job, worker) if job.state == "queued" else None
                if cause and cause not in self._said:
                    self._said.add(cause)
                    fix = ' Start one with "eyecatch worker".' * (cause == NO_WORKER)
                    notify(f"Job {job.id} can't start: {cause}{fix} Still waiting.")
