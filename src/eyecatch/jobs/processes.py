"""Telling processes apart, and ending all that a job started."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from eyecatch.jobs.job import Identity

MARK = "EYECATCH_RUNNER"
"""In the environment of all that an attempt starts, to find them by if their runner is killed."""
PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.02
GONE = (psutil.Error, ProcessLookupError, PermissionError, FileNotFoundError)


@cache
def boot() -> str:
    if sys.platform == "linux":
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return str(psutil.boot_time())


def identify(pid: int) -> Identity:
    if sys.platform == "linux":
        # Ticks since the boot. psutil's time of creation moves when the clock is set.
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return Identity(pid, float(fields[19]), boot())
    return Identity(pid, psutil.Process(pid).create_time(), boot())


def mark(runner: Identity) -> str:
    return f"{runner.pid}:{runner.start:.0f}:{runner.boot}"


def adopt_orphans() -> None:
    """Become the parent of each descendant that loses its own, so that none can slip away."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def living(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    alive = []
    for process in processes:
        with suppress(*GONE):
            # A process whose first thread has ended looks like a zombie too.
            if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                alive.append(process)
    return alive


def strays(runner: Identity, command: Identity | None) -> list[psutil.Process]:
    """Find what an attempt started, without the help of its runner."""
    found, sessions = [], {}
    for process in psutil.process_iter():
        with suppress(*GONE):
            sessions[process] = os.getsid(process.pid)
            is_command = command and process.pid == command.pid and identify(process.pid) == command
            if is_command or process.environ().get(MARK) == mark(runner):
                found.append(process)
    # Those that cleared their environment are known by their session or their ancestors.
    ours = {sessions[process] for process in found}
    found = [process for process, session in sessions.items() if session in ours]
    for process in found.copy():
        with suppress(*GONE):
            found += process.children(recursive=True)
    return living(process for process in set(found) if process.pid != os.getpid())


def terminate_groups(processes: Iterable[psutil.Process], told: set[int]) -> None:
    """Send SIGTERM to the group of each, but only once: a second may cut a checkpoint short."""
    for process in processes:
        with suppress(*GONE):
            if (group := os.getpgid(process.pid)) not in told and process.is_running():
                told.add(group)
                os.killpg(group, signal.SIGTERM)
                os.killpg(group, signal.SIGCONT)


def kill_all(find: Callable[[], list[psutil.Process]], seconds: float = float("inf")) -> bool:
    """Kill until none is found, as they may fork meanwhile. Return whether that was in time."""
    deadline = time.monotonic() + seconds
    while processes := find():
        if time.monotonic() > deadline:
            return False
        for process in processes:
            with suppress(*GONE):
                process.kill()
        time.sleep(POLL_SECONDS)
    return True
