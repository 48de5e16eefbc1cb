import os
import sys

import eyecatch
from eyecatch.jobs import open_store
from eyecatch.jobs.usage import Meter
from eyecatch.jobs.watching import last_words, progress_of
from eyecatch.workspace import Workspace

BARS = """
import time
from eyecatch.progress import progress_bar
with progress_bar("All", 100, bound=True) as whole, progress_bar("Part"):
    whole.advance(50)
    time.sleep(0.6)
    whole.advance(10)
    held = b"x" * (200 << 20)
    while True: pass
"""


def look(read, id):
    with open_store(Workspace.locate()) as store:
        return read(store, store.job(id))


def test_a_job_reports_its_bars_and_its_use(bench):
    job, meter = eyecatch.submit_job([sys.executable, "-c", BARS]), Meter()
    bench.worker()
    found = bench.until(
        lambda: (found := look(progress_of, job.id)) and found.share == 0.6 and found
    )
    assert (found.stage, found.may_end_early) == ("Part", True)
    assert found.seconds_left >= 4 * 0.6

    def is_busy():
        use = meter.read(eyecatch.list_jobs("running")).jobs.get(job.id)
        return use and use.cores and use.memory > 200 << 20

    bench.until(is_busy)


def test_a_tqdm_bar_is_progress_too(bench):
    id = bench.shell(
        r"printf 'Fit:  1%%|| 1/99 [00:01<?]\rFit: 45%%|## | 45/99 [00:09<1:01:05]'; sleep 600"
    )
    bench.worker()
    found = bench.until(lambda: look(progress_of, id))
    assert (found.stage, found.share, found.seconds_left) == ("Fit", 0.45, 3665)


def test_a_failed_job_has_last_words(bench):
    ours = eyecatch.submit_job([sys.executable, "-m", "eyecatch", "data", "show", "gone"])
    theirs = eyecatch.submit_job([sys.executable, "-c", "1 / 0"])
    bench.drain()
    assert look(last_words, ours.id).startswith('there is no dataset "gone"')
    assert look(last_words, ours.id).endswith('SPEC.toml".')
    assert look(last_words, theirs.id) == "ZeroDivisionError: division by zero"


def test_gpus_are_read_from_nvidia_smi(tmp_path, monkeypatch):
    lines = "0, 37, 1024, 81920, Card, large\n1, [N/A], [N/A], [N/A], Other"
    (tool := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{lines}'")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    first, second = Meter().read([]).gpus
    assert (first.name, first.busy, first.memory, second.busy) == (
        "Card, large",
        0.37,
        1 << 30,
        None,
    )
