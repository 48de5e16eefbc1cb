"""One attempt of one job, in a process that outlives the scheduler and records how it ended."""

import os
import sqlite3
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event

from filelock import FileLock
from pydantic import BaseModel

from eyecatch.interrupts import deferred_signals
from eyecatch.jobs import processes
from eyecatch.jobs.gpus import VISIBLE
from eyecatch.jobs.harvester import Harvester
from eyecatch.jobs.job import Job, Stop, Worker, now
from eyecatch.jobs.runs import make_run, reopen_run, run_of
from eyecatch.jobs.store import Store, open_store
from eyecatch.jobs.transitions import Ending, end_attempt
from eyecatch.jobs.tree import Tree
from eyecatch.progress import REPORT
from eyecatch.tracking.in_job import ATTEMPT, JOB, RUN
from eyecatch.workspace import Workspace

DATASET = "EYECATCH_DATASET"
LEFTOVER_SECONDS = 2.0
"""The grace of processes that a command leaves behind when it ends by itself."""
PROMPT_HARVEST_SECONDS = 0.1
"""The next job waits this long for the curves, so that they are nearly always there at `done`."""
RETRY_SECONDS = 1.0


class Order(BaseModel):
    """What a worker asks of a runner."""

    workspace: Path
    worker: Worker
    job: int
    devices: tuple[str, ...]
    dataset: str | None


def run_attempt(order: Order, claimed: Callable[[], object]) -> None:
    """Claim a job, run its command to the end, and record that."""
    processes.adopt_orphans()
    with deferred_signals() as shutdown, ExitStack() as held:
        store = held.enter_context(open_store(Workspace(order.workspace)))
        if not (job := _claim(store, order, held)):
            return
        claimed()
        harvester = held.enter_context(Harvester())
        with ExitStack() as attendance:
            try:
                tree = _start(store, job, order.worker, attendance, harvester)
            except Exception as error:
                ending = Ending(fault=f"it couldn't be started: {_explain(error, job)}")
            else:
                ending = _supervise(store, job, tree, shutdown)
                harvester.finish(PROMPT_HARVEST_SECONDS)
            _record(store, job, ending)


def _claim(store: Store, order: Order, held: ExitStack) -> Job | None:
    """Take the attempt, unless the job or the worker has gone since the order was given.

    A new worker may have given this room away, not knowing of its predecessor's order.
    """
    with store.transaction():
        job = store.find(order.job)
        if not job or job.state != "queued" or store.worker() != order.worker:
            return None
        job = job.changed(
            state="running",
            attempts=job.attempts + 1,
            started=now(),
            not_before=None,
            exit_status=None,
            devices=order.devices,
            dataset=order.dataset,
            runner=processes.identify(os.getpid()),
        )
        held.enter_context(FileLock(store.runner_lock(job)))
        return store.save(job)


def _start(
    store: Store, job: Job, worker: Worker, attendance: ExitStack, harvester: Harvester
) -> Tree:
    if run := (run_of(job, store.home) or make_run(job, store.home)) if job.tracked else None:
        attendance.enter_context(run.attended())
        reopen_run(run)
        job = _note(store, job, run=run.record().name)
    with store.log(job).open("ab", buffering=0) as log:
        if job.attempts > 1:
            log.write(f"\n[eyecatch: attempt {job.attempts}]\n".encode())
        offset = log.tell()
        command = subprocess.Popen(
            job.command,
            cwd=job.folder,
            env=_environment(store, job, worker),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=0,
        )
    # From here on nothing may raise, or the command would run unattended.
    with suppress(OSError, sqlite3.DatabaseError, *processes.GONE):
        _note(store, job, process=processes.identify(command.pid))
    with suppress(OSError):
        if run:
            harvester.start(job, run, store.log(job), offset, command.pid)
    return Tree(command, apart=harvester.pid)


def _note(store: Store, job: Job, **changes: object) -> Job:
    with store.transaction():
        return store.save(store.job(job.id).changed(**changes))


def _environment(store: Store, job: Job, worker: Worker) -> dict[str, str]:
    assert job.runner
    defaults = {"PYTHONUNBUFFERED": "1"}
    if worker.threads:
        # OpenMP's threads spin, and too many of them slow each other down many times over.
        defaults["OMP_NUM_THREADS"] = str(worker.threads)
    ours = {
        "PWD": job.folder,
        "EYECATCH_WORKSPACE": str(store.home.root),
        DATASET: job.dataset,
        JOB: str(job.id),
        ATTEMPT: str(job.attempts),
        RUN: job.run,
        REPORT: str(store.report(job)),
        processes.MARK: processes.mark(job.runner),
    }
    if worker.hides_gpus:
        ours[VISIBLE] = ",".join(job.devices)
    merged = {**defaults, **store.environment(job), **ours}
    return {key: value for key, value in merged.items() if value is not None}


def _supervise(store: Store, job: Job, tree: Tree, shutdown: Event) -> Ending:
    deadline = time.monotonic() + (job.time_limit or float("inf"))
    stop: Stop | None = None
    while tree.status() is None:
        if shutdown.is_set():
            stop = "shutdown"
        elif time.monotonic() > deadline:
            stop = "time limit"
        else:
            with suppress(sqlite3.DatabaseError):
                stop = store.job(job.id).stop
        if stop:
            break
        time.sleep(processes.POLL_SECONDS)
    tree.end(job.grace if stop else min(job.grace, LEFTOVER_SECONDS))
    return Ending(tree.status(), stop)


def _record(store: Store, job: Job, ending: Ending) -> None:
    """Only this process knows how the attempt ended, so it waits out a full disk."""
    while store.folder(job).exists():
        with suppress(sqlite3.OperationalError):
            return end_attempt(store, job, ending)
        time.sleep(RETRY_SECONDS)
    return None


def _explain(error: Exception, job: Job) -> str:
    if not isinstance(error, OSError) or not error.filename:
        return str(error)
    if isinstance(error, FileNotFoundError) and error.filename == job.command[0]:
        shell = ' No shell reads the command: for that, use "sh -c".' * (" " in error.filename)
        return f'there is no program "{error.filename}".{shell}'
    return f"{error.filename}: {error.strerror}."
