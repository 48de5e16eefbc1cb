"""Reads an attempt's curves in a process of its own.

A thread wouldn't do: a pattern that backtracks for ever holds the GIL, and would block a cancel.
"""

import os
import select
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
from filelock import FileLock

from eyecatch.jobs.commands import mentioned_folders
from eyecatch.jobs.job import Job
from eyecatch.tracking import Run
from eyecatch.tracking.harvest import Harvest

POLL_SECONDS = 0.5
LONGEST_FINISH = 300


class Harvester:
    """The runner's end. Leaving its block waits until the curves are stored."""

    pid: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.pid and not self.finish(LONGEST_FINISH):
            os.kill(self.pid, signal.SIGKILL)
            _remark(self._run, f"Reading the curves was given up after {LONGEST_FINISH} s.")

    def start(self, job: Job, run: Run, log: Path, offset: int, command: int) -> None:
        reading, writing = os.pipe()
        if pid := os.fork():
            os.close(reading)
            self.pid, self._run, self._going = pid, run, os.fdopen(writing, "wb")
            return
        try:
            # The runner's locks must go when it does, and so must its end of the pipe.
            os.dup2(reading, 0)
            os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)  # noqa: PTH208
            # An earlier attempt's curves come first.
            with FileLock(log.with_suffix(".lock")):
                _harvest(job, run, log, offset, command)
        except Exception as error:
            _remark(run, f"Reading the curves failed: {error!r}")
        finally:
            os._exit(0)

    def finish(self, seconds: float) -> bool:
        """Say that the output is complete, and return whether all of it was read in time."""
        if self.pid:
            self._going.close()
            deadline = time.monotonic() + seconds
            with suppress(ChildProcessError):
                while not os.waitpid(self.pid, os.WNOHANG)[0]:
                    if time.monotonic() > deadline:
                        return False
                    time.sleep(0.005)
            self.pid = None
        return True


def _harvest(job: Job, run: Run, log: Path, offset: int, command: int) -> None:
    assert job.started
    assert job.runner
    seen = {command}
    harvest = Harvest(
        run,
        log,
        offset,
        folders=mentioned_folders(job.command, Path(job.folder)),
        since=job.started.timestamp(),
        patterns=list(job.patterns),
        pids=lambda: seen,
    )
    pause = POLL_SECONDS / 16
    # The first looks come quickly, so that a short job's processes are seen too.
    while not select.select([0], [], [], pause := min(2 * pause, POLL_SECONDS))[0]:
        if os.getppid() == job.runner.pid:
            with suppress(psutil.Error):
                seen.update(each.pid for each in psutil.Process(os.getppid()).children(True))
        harvest.poll()
    harvest.finish()


def _remark(run: Run, text: str) -> None:
    with suppress(OSError):
        run.update(remarks=[*run.record().remarks, text])
