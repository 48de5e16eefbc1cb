"""Time the gap from one job's end to the next one's start, as the jobs themselves see it."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median
from threading import Event

import eyecatch

PART = 1000
STAMPS = (
    "import time; start = time.time(); time.sleep(0.2); print('step 1, loss = 0.{n}');"
    "print(start, time.time(), file=open('stamps', 'a'))"
)


def fill(workspace: Path, count: int) -> None:
    """Add jobs that won't run: finished ones, and ones that wait for a job that can't fit."""
    huge = eyecatch.submit_job(["true"], gpus=1, priority=1, workspace=workspace)
    for part in range(count // PART):
        grid = {"n": range(PART)}
        jobs = eyecatch.submit_grid(["true", "{n}"], grid, after=[huge.id], workspace=workspace)
        if part % 2:
            eyecatch.cancel_jobs([job.id for job in jobs], workspace=workspace)


def gaps(folder: Path, others: int, count: int) -> list[float]:
    """A gap includes one Python's end and the next one's start."""
    workspace, stop = folder / "workspace", Event()
    fill(workspace, others)
    command = [sys.executable, "-S", "-c", STAMPS]
    jobs = eyecatch.submit_grid(command, {"n": range(count)}, folder=folder, workspace=workspace)
    with ThreadPoolExecutor() as pool:
        pool.submit(eyecatch.run_worker, gpus=[], stop=stop, workspace=workspace)
        # `wait_jobs` looks often, which would take time from the worker's thread.
        while not eyecatch.open_job(jobs[-1].id, workspace=workspace).finished:
            time.sleep(1)
        stop.set()
    eyecatch.wait_jobs([job.id for job in jobs], workspace=workspace)
    stamps = [line.split() for line in (folder / "stamps").read_text().splitlines()]
    return [float(later[0]) - float(earlier[1]) for earlier, later in pairwise(stamps)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=30)
    for others in (0, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            found = gaps(Path(folder), others, parser.parse_args().jobs)
        print(f"{others:>6,} other jobs: median {median(found):.3f} s, longest {max(found):.3f} s")


if __name__ == "__main__":
    main()
