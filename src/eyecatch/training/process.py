"""What training borrows from its process, and gives back: signals, threads and the allocator."""

import ctypes
import platform
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


@contextmanager
def deferred_signals() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into an event. A second one acts as it usually does."""
    stop = threading.Event()
    main = threading.current_thread() is threading.main_thread()
    before = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)} if main else {}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def defer(*_: object) -> None:
        stop.set()
        restore()

    for number in before:
        signal.signal(number, defer)
    try:
        yield stop
    finally:
        restore()


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Compute on `threads` threads, or on as many as torch chose."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def reused_memory() -> Iterator[None]:
    """Have glibc keep freed blocks. Page faults on fresh tensors would slow each step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)
    try:
        yield
    finally:
        # glibc's own tuning can't be switched back on, so these are the values that it ends at.
        libc.mallopt(M_MMAP_MAX, 1 << 16)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)
