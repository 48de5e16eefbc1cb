"""Which jobs to start, and which to stop for them. It only decides."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from eyecatch.jobs.job import Job, Worker


class Plan(NamedTuple):
    starts: list[tuple[Job, tuple[str, ...]]]
    """Each with its GPUs."""
    preemptions: list[Job]


def place(waiting: Iterable[Job], running: Sequence[Job], worker: Worker) -> Plan:
    """Give each waiting job, in its turn, the room that is free, or else keep some for it.

    While one waits for GPUs, none behind it gets any, or small jobs could starve it. Those that
    need none may pass it: whoever frees its GPUs frees a slot too.
    """
    plan = Plan([], [])
    slots = worker.slots - len(running)
    gpus = [gpu for gpu in worker.gpus if all(gpu not in job.devices for job in running)]
    leaving = [job for job in running if job.stop]
    slots_soon, gpus_soon = len(leaving), _gpus(leaving, worker)
    staying, gpus_awaited = [job for job in running if not job.stop], False
    for job in waiting:
        if job.gpus and gpus_awaited:
            continue
        if slots > 0 and job.gpus <= len(gpus):
            plan.starts.append((job, tuple(gpus[: job.gpus])))
            slots, gpus = slots - 1, gpus[job.gpus :]
            continue
        lacking = 1 - slots - slots_soon, job.gpus - len(gpus) - gpus_soon
        if (victims := _victims(job, staying, *lacking, worker)) is None:
            gpus_awaited |= job.gpus > 0
            continue
        plan.preemptions.extend(victims)
        staying = [each for each in staying if each not in victims]
        slots_soon += len(victims) - 1
        gpus_soon += _gpus(victims, worker) - job.gpus
        # What the leaving jobs don't cover is kept from the room that is free.
        slots, slots_soon = slots + min(slots_soon, 0), max(slots_soon, 0)
        gpus, gpus_soon = gpus[max(-gpus_soon, 0) :], max(gpus_soon, 0)
    return plan


def _victims(
    job: Job, running: list[Job], slots: int, gpus: int, worker: Worker
) -> list[Job] | None:
    """Choose jobs that free this much, with none to spare, or `None` if there are no such."""

    def enough(chosen: list[Job]) -> bool:
        return len(chosen) >= slots and _gpus(chosen, worker) >= gpus

    chosen = [each for each in running if each.preemptible and each.priority < job.priority]
    if not enough(chosen):
        return None
    # The first to be spared are those of the highest priority, and then the oldest.
    for spared in sorted(chosen, key=lambda each: (-each.priority, each.id)):
        if enough(rest := [each for each in chosen if each is not spared]):
            chosen = rest
    return chosen


def _gpus(jobs: Iterable[Job], worker: Worker) -> int:
    """Count only this worker's, as a job may be left from one that had others."""
    return sum(gpu in worker.gpus for job in jobs for gpu in job.devices)
