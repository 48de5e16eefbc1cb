"""Finding the GPUs without torch."""

import os
import subprocess
from itertools import takewhile

VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> tuple[str, ...]:
    """Return the GPUs that this process may use, as `CUDA_VISIBLE_DEVICES` names them."""
    if (chosen := os.environ.get(VISIBLE)) is None:
        return installed_gpus()
    # As for CUDA, the list ends at an entry such as -1.
    entries = map(str.strip, chosen.split(","))
    return tuple(dict.fromkeys(takewhile(is_gpu, entries)))


def is_gpu(name: str) -> bool:
    return name.isdecimal() or name.startswith(("GPU-", "MIG-"))


def installed_gpus() -> tuple[str, ...]:
    try:
        listed = subprocess.check_output(
            ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"],
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=30,
        )
    except (OSError, subprocess.SubprocessError):
        return ()
    return tuple(filter(is_gpu, listed.split()))
