"""Every change of a job's state. Each is one transaction, with all that follows from it."""

import signal
from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from eyecatch.errors import EyecatchError
from eyecatch.jobs.job import Job, JobOptions, JobState, Stop, now
from eyecatch.jobs.runs import end_run
from eyecatch.jobs.store import Store

LONGEST_BACK_OFF = 300


class Ending(NamedTuple):
    """How an attempt ended."""

    status: int | None = None
    stop: Stop | None = None
    """Why it was told to end, if it was."""
    fault: str | None = None
    """What went wrong around the command, when there is no status."""


def submit(store: Store, job: Job, environment: Mapping[str, str]) -> Job:
    with store.transaction():
        needed = [store.job(id) for id in dict.fromkeys(job.after)]
        return store.add(job.changed(awaited=_awaited(needed)), environment)


def cancel(store: Store, id: int) -> Job:
    """End a queued job, or ask a running one's runner to. A finished one stays as it is."""
    with store.transaction():
        job = store.job(id)
        if job.state == "running":
            return store.save(job.changed(stop="cancel"))
        if job.state == "queued":
            if job.attempts:
                end_run(job, store.home, "cancelled", None)
            return _finish(store, job, "cancelled", None)
        return job


def preempt(store: Store, id: int) -> None:
    with store.transaction():
        if (job := store.find(id)) and job.state == "running" and not job.stop:
            store.save(job.changed(stop="preempt"))


def refuse(store: Store, id: int, reason: str) -> None:
    """Fail a queued job that can't be started."""
    with store.transaction():
        if (job := store.find(id)) and job.state == "queued":
            _finish(store, job, "failed", reason)


def set_priority(store: Store, id: int, priority: int) -> Job:
    priority = JobOptions.parse({"priority": priority}, "").priority
    with store.transaction():
        if (job := store.job(id)).finished:
            raise EyecatchError(
                f"job {id} has ended ({job.state}), so it has no place in the queue.",
                "Choose a queued or running job.",
            )
        return store.save(job.changed(priority=priority))


def retry(store: Store, id: int) -> Job:
    """Queue a failed or cancelled job again, and those that ended only because it did."""
    with store.transaction():
        if (job := store.job(id)).state not in ("failed", "cancelled"):
            raise EyecatchError(
                f"job {id} is {job.state}, and only a failed or cancelled one can be retried.",
                "To run its command once more, submit it again.",
            )
        going = [job]
        while going:
            ended = going.pop()
            needed = [each for id in dict.fromkeys(ended.after) if (each := store.find(id))]
            # A dependant that has a second cause stays ended, until that one is retried too.
            if gone := set(ended.awaited) - {each.id for each in needed}:
                if ended is not job:
                    continue
                raise EyecatchError(
                    f"job {id} waits for job {min(gone)}, which never got done and was removed.",
                    "Submit it again.",
                )
            if ended is not job and any(map(_is_lost, needed)):
                continue
            fresh = {"failures": 0, "reason": None, "ended": None, "not_before": None}
            store.save(ended.changed(state="queued", awaited=_awaited(needed), **fresh))
            going += [
                each
                for each in store.dependants(ended)
                if _is_lost(each) and each.reason and not each.attempts
            ]
        return store.job(id)


def end_attempt(store: Store, attempt: Job, ending: Ending) -> None:
    """Finish a running job, or queue it again. Nothing happens if that has been done."""
    with store.transaction():
        job = store.find(attempt.id)
        if not job or (job.state, job.attempts) != ("running", attempt.attempts):
            return
        cancelled, reason = job.stop == "cancel", _describe(job, ending)
        job = job.changed(exit_status=ending.status, stop=None, runner=None, process=None)
        # A program may well exit with 0 when told to stop, with its work unfinished.
        if ending.status == 0 and not ending.stop:
            end_run(job, store.home, "done", None)
            _finish(store, job, "done", None)
        elif cancelled:
            end_run(job, store.home, "cancelled", None)
            _finish(store, job, "cancelled", None)
        elif job.preemptible and ending.stop in ("preempt", "shutdown"):
            end_run(job, store.home, "interrupted", None)
            store.save(job.changed(state="queued", reason=reason))
        else:
            end_run(job, store.home, "failed", reason)
            _fail(store, job.changed(failures=job.failures + 1), reason)


def _fail(store: Store, job: Job, reason: str) -> None:
    if job.failures > job.retries:
        _finish(store, job, "failed", reason)
    else:
        pause = timedelta(seconds=min(2 ** (job.failures - 1), LONGEST_BACK_OFF))
        store.save(job.changed(state="queued", reason=reason, not_before=now() + pause))


def _finish(store: Store, job: Job, state: JobState, reason: str | None) -> Job:
    """End a job, and let its dependants start, or end them too."""
    going = [finished := store.save(job.changed(state=state, reason=reason, ended=now()))]
    while going:
        ended = going.pop()
        for each in store.dependants(ended):
            if state == "done":
                store.save(each.changed(awaited=tuple(id for id in each.awaited if id != ended.id)))
            elif each.state == "queued":
                cause = f"job {ended.id}, which it waited for, {_ended_as(ended)}."
                going.append(store.save(each.changed(state=state, reason=cause, ended=now())))
    return finished


def _awaited(needed: list[Job]) -> tuple[int, ...]:
    for job in filter(_is_lost, needed):
        raise EyecatchError(
            f"job {job.id} {_ended_as(job)}, so what waits for it would never start.",
            f'Queue it again first, with "eyecatch jobs retry {job.id}".',
        )
    return tuple(job.id for job in needed if job.state != "done")


def _is_lost(job: Job) -> bool:
    return job.state in ("failed", "cancelled")


def _ended_as(job: Job) -> str:
    return "failed" if job.state == "failed" else "was cancelled"


def _describe(job: Job, ending: Ending) -> str:
    status, stop, fault = ending
    if fault:
        return fault
    if stop == "preempt":
        return "it made way for a higher priority."
    if stop == "time limit":
        return f"it ran past its time limit of {job.time_limit:g} s."
    if stop == "shutdown":
        return "its runner was told to stop, as happens when the machine shuts down."
    if status == -signal.SIGKILL:
        return "it was killed by SIGKILL, as happens when memory runs out."
    if status and status < 0:
        return f"it was killed by signal {-status} ({signal.strsignal(-status)})."
    return f"it exited with {status}."
