"""Jobs whose runner has gone without a word."""

from functools import partial

from eyecatch.jobs import processes
from eyecatch.jobs.locks import is_held
from eyecatch.jobs.store import Store
from eyecatch.jobs.transitions import Ending, end_attempt

KILL_SECONDS = 1.0


def recover(store: Store) -> None:
    """End those attempts, once nothing of them is left, so that no job runs twice at once."""
    for job in store.jobs("running"):
        assert job.runner
        if is_held(store.runner_lock(job)):
            continue
        if job.runner.boot != processes.boot():
            end_attempt(store, job, Ending(stop="shutdown", fault="the machine restarted."))
        elif processes.kill_all(partial(processes.strays, job.runner, job.process), KILL_SECONDS):
            end_attempt(store, job, Ending(fault="its runner was killed, and so it was ended."))
