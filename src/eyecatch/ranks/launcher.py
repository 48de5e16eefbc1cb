"""Starts ranks on this machine, and sees to it that none outlives the call."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

import psutil
from pydantic import BaseModel, ConfigDict

from eyecatch.errors import Interrupted, RankFailure
from eyecatch.interrupts import deferred_signals, pausing_together
from eyecatch.progress import stderr
from eyecatch.ranks.failure import Failure

POLL_SECONDS = 0.02
PARTING_SECONDS = 3.0

Process = subprocess.Popen[bytes]


class Brief(BaseModel):
    """What each rank is to do."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    work: str
    """A function of `argument` and an `Exchange`, as `module:name`."""
    argument: Any
    ranks: int
    threads: int = 1
    """That each will compute on."""
    timeout: float
    """The seconds for which a rank may give no sign of life."""


class Outcome(BaseModel):
    """How one rank ended."""

    result: Any = None
    interrupted: tuple[str, int] | None = None
    failure: Failure | None = None


def outcome_path(folder: Path, rank: int) -> Path:
    return folder / f"{rank}.json"


def threads_for(ranks: int) -> int:
    """Divide the cores. Like torch, this counts a core with two hardware threads once."""
    usable = len(_usable_cpus())
    cores = min(usable, psutil.cpu_count(logical=False) or usable)
    # A job is given its share of the machine in this way.
    granted = os.environ.get("OMP_NUM_THREADS", "")
    return max((int(granted) if granted.isdecimal() else cores) // ranks, 1)


def launch(brief: Brief, folder: Path) -> Any:
    """Return rank 0's result, or raise what ended the ranks. They meet in the empty `folder`."""
    processes: list[Process] = []
    with deferred_signals() as stop, pausing_together(processes):
        try:
            for rank in range(brief.ranks):
                processes.append(_start(folder, rank))
                _pin(processes[-1], rank, brief)
                _tell(processes[-1], brief.model_dump_json())
            death = _supervise(processes, folder, stop)
        finally:
            for process in processes:
                process.kill()
            for process in processes:
                process.communicate()
            # A rank that was killed leaves its progress bar's cursor hidden.
            stderr.show_cursor()
    paths = (outcome_path(folder, rank) for rank in range(brief.ranks))
    outcomes = {p.stem: Outcome.model_validate_json(p.read_bytes()) for p in paths if p.exists()}
    if (leader := outcomes.get("0")) and not leader.failure:
        if leader.interrupted:
            raise Interrupted(*leader.interrupted)
        return leader.result
    if stop.is_set() and processes[0].returncode == -signal.SIGTERM:
        raise KeyboardInterrupt
    failures = [outcome.failure for outcome in outcomes.values() if outcome.failure]
    raise failures[0].error() if failures else RankFailure(death or "rank 0 didn't end.")


def _start(folder: Path, rank: int) -> Process:
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": loopback,
        "NCCL_SOCKET_IFNAME": loopback,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-P", "-m", "eyecatch.ranks.member", str(folder), str(rank)]
    # In a group of its own, a rank gets a Ctrl-C once, from here. If this process dies, a rank
    # ends because its input closes, and a stopped one because the kernel hangs up on its group.
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, bufsize=0, env=environment, process_group=0
    )


def _pin(process: Process, rank: int, brief: Brief) -> None:
    """Where the ranks fill the machine, keep each with its cores, and so with their caches."""
    cpus = _usable_cpus()
    if sys.platform == "linux" and len(cpus) == brief.ranks * brief.threads:
        os.sched_setaffinity(process.pid, cpus[rank * brief.threads :][: brief.threads])


def _usable_cpus() -> list[int]:
    return sorted(
        os.sched_getaffinity(0) if sys.platform == "linux" else range(os.cpu_count() or 1)
    )


def _supervise(processes: list[Process], folder: Path, stop: Event) -> str | None:
    """Wait until all ranks have ended, or should have. Describe one that left no outcome."""
    death, deadline, stopping = None, float("inf"), False
    while time.monotonic() < deadline:
        statuses = [process.poll() for process in processes]
        for rank, status in enumerate(statuses):
            if status and not death and not outcome_path(folder, rank).exists():
                death = f"rank {rank} {_describe_status(status)}"
                for process in processes:
                    _tell(process, death)
        if None not in statuses:
            break
        if any(statuses) or statuses[0] == 0:
            deadline = min(deadline, time.monotonic() + PARTING_SECONDS)
        if stop.is_set() and not stopping:
            stopping = True
            processes[0].terminate()
        time.sleep(POLL_SECONDS)
    return death


def _tell(process: Process, line: str) -> None:
    with suppress(BrokenPipeError):
        assert process.stdin
        process.stdin.write(f"{line}\n".encode())


def _describe_status(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed by SIGKILL, as happens when memory runs out."
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})."
    return f"exited with {status}."
