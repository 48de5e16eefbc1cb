"""How much of the machine is in use, in all and by each job."""

import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Lock

import psutil
from pydantic import BaseModel, ConfigDict

from eyecatch.jobs import processes
from eyecatch.jobs.gpus import query_gpus
from eyecatch.jobs.job import Job

FRESH_SECONDS = 0.9


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Use(_Record):
    cores: float | None
    """How many were busy since the last look. `None` at the first."""
    memory: int
    """In bytes. A job's leaves out the files that it has mapped."""


class Gpu(_Record):
    index: str
    name: str
    busy: float | None
    """A share of the time. Not every GPU tells this, or its memory."""
    memory: float | None
    total_memory: float | None


class Usage(_Record):
    cores: int
    memory: int
    used: Use
    gpus: list[Gpu]
    jobs: dict[int, Use]


class Meter:
    """Takes CPU use from one look to the next, however many ask."""

    def __init__(self) -> None:
        self._lock, self._at = Lock(), 0.0
        self._seconds: dict[object, float] = {}
        self._last: Usage | None = None

    def read(self, running: Sequence[Job]) -> Usage:
        with self._lock:
            if not self._last or time.monotonic() > self._at + FRESH_SECONDS:
                self._last = self._look(running)
            return self._last

    def _look(self, running: Sequence[Job]) -> Usage:
        times, memory, now = psutil.cpu_times(), psutil.virtual_memory(), time.monotonic()
        spent: dict[object, tuple[float, int]] = {
            None: (times.user + times.nice + times.system, memory.total - memory.available)
        }
        spent |= {(job.id, job.attempts): _spent(job) for job in running}
        before, elapsed = self._seconds, now - self._at
        uses = {
            key: Use(
                cores=max(seconds - before[key], 0) / elapsed if key in before else None,
                memory=held,
            )
            for key, (seconds, held) in spent.items()
        }
        self._seconds, self._at = {key: seconds for key, (seconds, _) in spent.items()}, now
        return Usage(
            cores=psutil.cpu_count() or 1,
            memory=memory.total,
            used=uses[None],
            gpus=_gpus(),
            jobs={job.id: uses[job.id, job.attempts] for job in running},
        )


def _spent(job: Job) -> tuple[float, int]:
    seconds, memory, tree = 0.0, 0, list[psutil.Process]()
    with suppress(*processes.GONE):
        tree = psutil.Process(job.runner.pid).children(recursive=True) if job.runner else []
    for process in tree:
        with suppress(*processes.GONE):
            seconds += sum(process.cpu_times()[:4])
            held = process.memory_info()
            memory += held.rss - getattr(held, "shared", 0)
    return seconds, memory


def _gpus() -> list[Gpu]:
    def number(text: str, unit: float) -> float | None:
        return int(text) * unit if text.isdecimal() else None

    return [
        Gpu(
            index=index,
            name=", ".join(name),
            busy=number(busy, 0.01),
            memory=number(used, 1 << 20),
            total_memory=number(total, 1 << 20),
        )
        for index, busy, used, total, *name in query_gpus(
            "index", "utilization.gpu", "memory.used", "memory.total", "name"
        )
    ]
