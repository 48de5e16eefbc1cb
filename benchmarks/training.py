"""Time training beside its peers, and print the ratios.

Eyecatch runs as `eyecatch train`, with default settings and its loader on the clock. Contenders
take turns, each in a new process, and the median round counts. Then Eyecatch and the fastest peer
each train for longer, on the same batches, to show that the speed costs no quality.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from workloads import WORK, WORKSPACE, export_for_peers, movielens, wide

import eyecatch
from eyecatch.data import Dataset

HERE = Path(__file__).resolve().parent
PEERS = {"din": ["FuxiCTR", "DeepCTR-Torch", "Torch-RecHub"], "dicm": ["careful baseline"]}


@dataclass(frozen=True)
class Work:
    model: str
    dataset: Callable[[], Dataset]
    timed_steps: int
    quality_steps: int
    validate_every: int


WIDE_1M = partial(wide, "wide-1M", 1_000_000, 35_000_000, images=False)
WIDE_100K = partial(wide, "wide-100k", 100_000, 10_000_000, images=True)
WORKS = {
    "din-movielens": Work("din", movielens, 395, 790, 79),
    "din-wide-1M": Work("din", WIDE_1M, 300, 2000, 500),
    "dicm-movielens": Work("dicm", movielens, 158, 632, 79),
    "dicm-wide-100k": Work("dicm", WIDE_100K, 80, 500, 250),
}


def peers_python() -> Path:
    """Install the peers, once, in an environment of their own."""
    home, wanted = WORK / "peers", (HERE / "peers.txt").read_text()
    installed = home / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        pins = ["-c", HERE.parent / "constraints.txt", "-r", HERE / "peers.txt"]
        subprocess.run([home / "bin" / "pip", "install", "--quiet", *pins], check=True)
        installed.write_text(wanted)
    return home / "bin" / "python"


def run_measured(command: list[object], folder: Path | None = None) -> dict:
    """Run a command that prints JSON, and add its `wall` time and its peak anonymous `memory`."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=errors, cwd=folder)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                usages = [each.memory_info() for each in (process, *process.children(True))]
                peak = max(peak, sum(usage.rss - usage.shared for usage in usages))
            # Looking takes a core away from the contender, so it is done sparingly.
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        return json.load(out) | {"wall": time.perf_counter() - began, "memory": peak / 2**30}


def train(who: str, work: Work, dataset: Dataset, steps: int, validate_every: int = 0) -> dict:
    if who != "Eyecatch":
        options = ["--steps", steps, "--validate-every", validate_every]
        return run_measured([peers_python(), HERE / "peers.py", who, WORK / "batches", *options])
    return train_for(dataset, work.model, steps, validate_every=validate_every or steps)


def train_for(dataset: Dataset, model: str, steps: int, **settings: int) -> dict:
    command = [sys.executable, "-m", "eyecatch", "train", dataset.ref, "--model", model]
    for key, value in ({"max_steps": steps, "validate_every": steps} | settings).items():
        command += ["--set", f"{key}={value}"]
    result = run_measured([*command, "--json", "--workspace", WORKSPACE])
    eyecatch.remove_run(result["run"], workspace=WORKSPACE)
    return result


def compare(name: str, rounds: int, quality: bool) -> None:
    work = WORKS[name]
    dataset = work.dataset()
    export_for_peers(dataset, work.quality_steps, WORK / "batches")
    os.sync()  # Or the first round would compete with the writing of those files.
    results: dict[str, list[dict]] = {who: [] for who in ["Eyecatch", *PEERS[work.model]]}
    for _ in range(rounds):
        for who, each in results.items():
            each.append(train(who, work, dataset, work.timed_steps))
    rates = {who: [r["samples_per_second"] for r in each] for who, each in results.items()}
    fastest = max(PEERS[work.model], key=lambda who: median(rates[who]))
    print(f"\n{name}: {median(rates['Eyecatch']) / median(rates[fastest]):.2f}x {fastest}")
    for who, each in rates.items():
        memory = max(result["memory"] for result in results[who])
        line = f"  {who:17}{median(each):9,.0f} samples/s ({min(each):,.0f} to {max(each):,.0f})"
        line += f", {memory:.2f} GiB"
        if quality and who in ("Eyecatch", fastest):
            longer = train(who, work, dataset, work.quality_steps, work.validate_every)
            line += f", test AUC {longer['test']['auc']:.4f} within {work.quality_steps} steps"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quality", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    for name in options.only:
        compare(name, options.rounds, options.quality)


if __name__ == "__main__":
    main()
