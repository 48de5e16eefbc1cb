"""How much memory there is, and how much of it preparing a table may take."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import ByteSize, TypeAdapter, ValidationError

from eyecatch.errors import EyecatchError

LIMIT = "EYECATCH_MEMORY"
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
SHARE, SMALL_MACHINES_SHARE, ENOUGH = 1 / 6, 1 / 2, 1 << 30
LEAST = 400 * 10**6


def machine_memory() -> int:
    """Return the bytes that the machine has, or the container if that is less."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def memory_limit() -> int:
    """Return the bytes past which preparation spills to disk."""
    if not (given := os.environ.get(LIMIT)):
        total = machine_memory()
        return int(max(SHARE * total, min(SMALL_MACHINES_SHARE * total, ENOUGH), LEAST))
    with suppress(ValidationError):
        if (limit := TypeAdapter(ByteSize).validate_python(given)) >= LEAST:
            return min(int(limit), machine_memory())
    raise EyecatchError(
        f'"{given}" is no memory limit to work in.', "Give one of 400MB or more, such as 8GiB."
    )
