"""A process that forks runners, so that a job's start waits for no import.

The scheduler can't do that itself: it may share its process with threads, as in a web server.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Self

from eyecatch.jobs.runner import Order, run_attempt


class Spawner:
    """The scheduler's end. The process ends when its input closes, so also with a killed parent."""

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            # A pool of threads would not survive a fork.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def start(self, order: Order) -> None:
        """Return once a runner has claimed the job, or found that it is no longer to be started."""
        if self._process.poll() is not None:
            self.__exit__()
            self.__enter__()
        assert self._process.stdin
        assert self._process.stdout
        self._process.stdin.write(f"{order.model_dump_json()}\n".encode())
        if (answer := self._process.stdout.readline().decode(errors="replace")) != "\n":
            raise OSError(answer.strip() or "the process that starts runners has died")


def serve() -> None:
    """Answer each order with a line, which is empty unless the runner met a fault."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        reading, writing = os.pipe()
        if not os.fork():
            os.close(reading)
            _become_runner(Order.model_validate_json(line), writing)
        os.close(writing)
        with os.fdopen(reading, "rb") as answer, suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), answer.read() + b"\n")


def _become_runner(order: Order, writing: int) -> None:
    answer = os.fdopen(writing, "wb", buffering=0)
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        # Whoever reads the worker's output must see it end, though jobs go on.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        run_attempt(order, claimed=answer.close)
    except Exception as error:
        if not answer.closed:
            answer.write(" ".join(str(error).split()).encode(errors="replace"))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
