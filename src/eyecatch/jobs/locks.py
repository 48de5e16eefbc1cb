"""Signs of life. The kernel drops a lock when its holder dies, and a reused pid can't fake one."""

import fcntl
from pathlib import Path


def is_held(lock: Path) -> bool:
    """Look with a shared lock, so that two who look don't fool each other."""
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
