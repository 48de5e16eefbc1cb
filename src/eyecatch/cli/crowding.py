"""Sharing the cores with other programs."""

import os
import time
from pathlib import Path

LOAD = Path("/proc/loadavg")
LOOKS = 10


def yield_if_crowded() -> None:
    """Keep torch's threads from spinning between operations when the machine is already busy.

    Spinning makes a lone run a third faster, and two runs on the same cores many times slower.
    OpenMP reads the choice once, so this must come before torch is imported.
    """
    if not LOAD.exists():
        return
    for _ in range(LOOKS):
        others = int(LOAD.read_text().split()[3].partition("/")[0]) - 1
        if others < (os.cpu_count() or 1) / 2:
            return
        time.sleep(0.01)
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
