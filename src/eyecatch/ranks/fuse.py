"""A timer in the kernel that kills this process, even if it is stopped or its threads are stuck."""

import ctypes
import math
import signal
import sys
import time

SIGEV_SIGNAL = 0


class _Event(ctypes.Structure):
    """Linux's `struct sigevent`, with room to spare."""

    _fields_ = (
        ("value", ctypes.c_void_p),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("rest", ctypes.c_byte * 56),
    )


class Fuse:
    """Burns only on Linux. A frozen rank would otherwise keep `torchrun` from ever restarting."""

    def __init__(self) -> None:
        self._timer = ctypes.c_void_p()
        self._library = ctypes.CDLL("librt.so.1") if sys.platform == "linux" else None
        if self._library:
            event = ctypes.byref(_Event(None, signal.SIGKILL, SIGEV_SIGNAL))
            if self._library.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(self._timer)):
                self._library = None

    def light(self, seconds: float) -> None:
        """Die in `seconds`, unless it is lit again before then. 0 puts it out."""
        if self._library:
            interval_and_value = (ctypes.c_long * 4)(0, 0, math.ceil(seconds), 0)
            self._library.timer_settime(self._timer, 0, interval_and_value, None)
