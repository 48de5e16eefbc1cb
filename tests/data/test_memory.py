import subprocess
import sys
import time

import numpy as np
import psutil
import pyarrow as pa
import pytest
from pyarrow import csv

import eyecatch
from eyecatch import EyecatchError
from eyecatch.data import memory

ROWS = 2_500_000


def peak_memory(*words):
    """Run a command, and return the most anonymous memory that it held."""
    command, peak = [sys.executable, "-m", "eyecatch", *map(str, words)], 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            usage = process.memory_info()
            peak = max(peak, usage.rss - usage.shared)
            time.sleep(0.02)
    assert process.returncode == 0
    return peak


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's count of anonymous memory")
def test_a_log_larger_than_the_limit_is_prepared_within_it_to_the_same_dataset(shop):
    random, long = np.random.default_rng(0), pa.array([f"{n:x>100}" for n in range(20_000)])
    columns = {role: long.take(random.integers(20_000, size=ROWS)) for role in ("user", "item")}
    columns |= {"ts": random.integers(10**6, size=ROWS), "clicked": random.integers(2, size=ROWS)}
    csv.write_csv(pa.table(columns), path := shop.folder / "events.csv")
    assert path.stat().st_size > 500e6
    assert peak_memory("data", "add", shop.spec("tight"), "--memory", "400MB") < 400e6
    assert peak_memory("data", "add", shop.spec("roomy"), "--memory", "8GB") > 600e6
    path.unlink()
    assert eyecatch.open_dataset("tight").fingerprint == eyecatch.open_dataset("roomy").fingerprint


def test_the_limit_is_a_share_of_the_containers_memory_unless_given(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    limit.write_text(str(1 << 30))
    assert memory.memory_limit() == 1 << 29
    monkeypatch.setenv("EYECATCH_MEMORY", "0.75 GiB")
    assert memory.memory_limit() == 3 << 28
    monkeypatch.setenv("EYECATCH_MEMORY", "2 GiB")
    assert memory.memory_limit() == 1 << 30
    monkeypatch.setenv("EYECATCH_MEMORY", "plenty")
    with pytest.raises(EyecatchError, match="no memory limit"):
        memory.memory_limit()
