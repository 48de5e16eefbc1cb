"""The worker's loop. It remembers nothing that matters, so the next one can take over at once."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from threading import Event

from filelock import FileLock, Timeout

from eyecatch.errors import EyecatchError
from eyecatch.jobs import transitions
from eyecatch.jobs.job import Job, Worker
from eyecatch.jobs.placement import place
from eyecatch.jobs.recovery import recover
from eyecatch.jobs.runner import Order
from eyecatch.jobs.spawner import Spawner
from eyecatch.jobs.store import Store

POLL_SECONDS = 0.02
IDLE_SECONDS = 0.25
"""A killed runner and the end of a back-off write nothing, so they are looked for this often."""
LOCK_SECONDS = 0.5
TROUBLE_SECONDS = 5.0


@dataclass
class Scheduler:
    """Starts jobs in their turn."""

    store: Store
    worker: Worker
    pin: Callable[[str], str]
    """Takes a dataset's name to its newest version."""
    report: Callable[[str], object]
    _watched: set[tuple[int, int]] = field(default_factory=set)

    def run(self, stop: Event, *, until_empty: bool = False) -> None:
        """Work until `stop` is set. The jobs that are running then go on."""
        with self._alone(), Spawner() as spawner:
            self.store.set_worker(self.worker)
            gpus = f", and the GPUs {', '.join(self.worker.gpus)}" if self.worker.gpus else ""
            slots = f"{self.worker.slots} slot{'s' * (self.worker.slots > 1)}"
            self.report(f"Working on the queue of {self.store.home.root}, with {slots}{gpus}.")
            seen, due = None, 0.0
            while not stop.wait(POLL_SECONDS):
                try:
                    if (version := self.store.version()) != seen or time.monotonic() > due:
                        seen, due = version, time.monotonic() + IDLE_SECONDS
                        self._step(spawner)
                        if until_empty and not self.store.unfinished_ids():
                            return self._report_changes([])
                except (OSError, sqlite3.OperationalError) as error:
                    # A full disk may be emptied, and the jobs should then go on.
                    self.report(f"The queue is held up: {error}. Check the free space.")
                    stop.wait(TROUBLE_SECONDS)
        return None

    def _alone(self) -> AbstractContextManager[object]:
        try:
            return FileLock(self.store.worker_lock).acquire(timeout=LOCK_SECONDS)
        except Timeout:
            other = self.store.worker()
            pid = f", as process {other.process.pid}" if other else ""
            raise EyecatchError(
                f"a worker is already running on {self.store.home.root}{pid}.",
                "One is enough. For more jobs at once, stop it, and start it with --slots.",
            ) from None

    def _step(self, spawner: Spawner) -> None:
        recover(self.store)
        slots, gpus = self.worker.slots, len(self.worker.gpus)
        # Under the write lock, these are of one moment: no job is both running and waiting.
        with self.store.transaction():
            running = self.store.jobs("running")
            first = self.store.in_turn(slots, gpus) + self.store.in_turn(slots, 0)
        self._report_changes(running)
        plan = place({job.id: job for job in first}.values(), running, self.worker)
        for job in plan.preemptions:
            transitions.preempt(self.store, job.id)
        for job, devices in plan.starts:
            try:
                # The job that it waited for may have made the version.
                late = job.after and not job.attempts
                dataset = self.pin(job.dataset) if job.dataset and late else job.dataset
            except EyecatchError as error:
                transitions.refuse(self.store, job.id, str(error))
                self.report(f"Job {job.id} ({job.name}) can't start: {error}")
                continue
            spawner.start(
                Order(
                    workspace=self.store.home.root,
                    worker=self.worker,
                    job=job.id,
                    devices=devices,
                    dataset=dataset,
                )
            )
            if (started := self.store.find(job.id)) and started.attempts > job.attempts:
                self._watch(started)

    def _watch(self, job: Job) -> None:
        self._watched.add((job.id, job.attempts))
        again = f", attempt {job.attempts}" if job.attempts > 1 else ""
        self.report(f"Job {job.id} ({job.name}) is running{again}.")

    def _report_changes(self, running: list[Job]) -> None:
        current = {(job.id, job.attempts): job for job in running}
        for id, attempt in sorted(self._watched - current.keys()):
            self._watched.remove((id, attempt))
            if job := self.store.find(id):
                ending = f": {job.reason}" if job.reason else "."
                state = {"queued": "is queued again", "failed": "failed"}.get(job.state)
                self.report(f"Job {id} ({job.name}) {state or f'is {job.state}'}{ending}")
        for key in sorted(current.keys() - self._watched):
            self._watch(current[key])
