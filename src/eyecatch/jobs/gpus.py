"""Finding the GPUs without torch."""

import os
import subprocess
from collections.abc import Iterable
from itertools import filterfalse, takewhile

from eyecatch.errors import EyecatchError

VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> tuple[str, ...]:
    """Return the GPUs that this process may use, as `CUDA_VISIBLE_DEVICES` names them."""
    if (chosen := os.environ.get(VISIBLE)) is None:
        return installed_gpus()
    # As for CUDA, the list ends at an entry such as -1.
    entries = map(str.strip, chosen.split(","))
    return tuple(dict.fromkeys(takewhile(is_gpu, entries)))


def named_gpus(names: Iterable[int | str]) -> tuple[str, ...]:
    """Check the GPUs that a user chose."""
    devices = tuple(dict.fromkeys(map(str, names)))
    for device in filterfalse(is_gpu, devices):
        raise EyecatchError(
            f'"{device}" names no GPU.', "Give their numbers or UUIDs, as in --gpus 0,1."
        )
    return devices


def is_gpu(name: str) -> bool:
    return name.isdecimal() or name.startswith(("GPU-", "MIG-"))


def installed_gpus() -> tuple[str, ...]:
    return tuple(index for (index,) in query_gpus("index"))


def query_gpus(*fields: str) -> list[list[str]]:
    """Return a row of `nvidia-smi`'s fields for each GPU. The first field must name the GPU."""
    try:
        listed = subprocess.check_output(
            ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"],
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=30,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.strip().split(", ") for line in listed.splitlines())
    return [row for row in rows if is_gpu(row[0])]
