"""Ctrl-C and SIGTERM, put off until the work can stop with nothing lost, and Ctrl-Z."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def deferred_signals() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into an event. A second Ctrl-C acts as it usually does.

    A second SIGTERM doesn't: a service manager and a parent may each send one for the same reason.
    """
    stop = threading.Event()
    main = threading.current_thread() is threading.main_thread()
    before = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)} if main else {}

    def defer(number: int, _: object) -> None:
        stop.set()
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, before[signal.SIGINT])

    for number in before:
        signal.signal(number, defer)
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def pausing_together(children: Sequence[subprocess.Popen[bytes]]) -> Iterator[None]:
    """Have Ctrl-Z also pause children that the terminal doesn't reach, until this one goes on."""

    def pause(*_: object) -> None:
        for child in children:
            child.send_signal(signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        for child in children:
            child.send_signal(signal.SIGCONT)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTSTP, pause)
    try:
        yield
    finally:
        signal.signal(signal.SIGTSTP, before)
