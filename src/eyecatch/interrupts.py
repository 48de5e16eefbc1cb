"""Ctrl-C and SIGTERM, put off until the work can stop with nothing lost."""

import signal
import threading
from collections.abc import Iterator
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
