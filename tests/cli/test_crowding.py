import os
import subprocess
import sys

import pytest

from eyecatch.cli.crowding import LOAD, yield_if_crowded


@pytest.mark.skipif(not LOAD.exists(), reason="needs Linux")
def test_threads_stop_spinning_on_a_busy_machine(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(os.cpu_count())]
    try:
        yield_if_crowded()
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    assert os.environ == {"OMP_WAIT_POLICY": "passive"}
