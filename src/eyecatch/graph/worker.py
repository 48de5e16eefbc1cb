"""The host thread, which does a caller's effects in order."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from weakref import finalize, ref

PATIENCE = 0.05
"""The seconds that a print may wait. Waking a thread for each would cost more than printing it."""
LOOKS = 20

_own = threading.local()


class Worker:
    """Each calling thread has one, so a host function may itself call an extracted one."""

    def __init__(self) -> None:
        self._pid, self._queue = os.getpid(), deque[Callable[[], object]]()
        self._turn, self._wake = threading.RLock(), threading.Event()
        self._looking_until = 0.0
        threading.Thread(
            target=_work, args=(ref(self), self._wake), name="eyecatch-host", daemon=True
        ).start()
        finalize(self, self._wake.set)

    @staticmethod
    def own() -> "Worker":
        worker: Worker | None = getattr(_own, "worker", None)
        if not worker or worker._pid != os.getpid():
            worker = _own.worker = Worker()
        return worker

    def add(self, effect: Callable[[], object], *, now: bool) -> None:
        """Queue an effect that raises nothing."""
        self._queue.append(effect)
        time_now, asleep = time.monotonic(), self._looking_until
        self._looking_until = time_now + LOOKS * PATIENCE
        if now or time_now > asleep - PATIENCE:
            self._wake.set()

    def flush(self) -> None:
        """Do what is queued, in this thread, once the host thread has ended what it began."""
        with self._turn:
            while self._queue:
                self._queue.popleft()()


def _work(owner: "ref[Worker]", wake: threading.Event) -> None:
    """Hold the worker only weakly while waiting, so that it ends with its calling thread."""
    while worker := owner():
        worker.flush()
        looking = time.monotonic() < worker._looking_until
        del worker
        wake.wait(PATIENCE if looking else None)
        wake.clear()
