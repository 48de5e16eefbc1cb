"""How soon commands start, and how each verb's time grows with ten times its input."""

import compileall
import json
import shutil
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from statistics import median

import numpy as np
from pyarrow import csv
from training import run_measured
from workloads import WORK, generated_log, run_parts

import eyecatch
from eyecatch.data import Spec

HOME = WORK / "commands"
SIZES = (100_000, 1_000_000)
ONE_EPOCH = {"epochs": 1, "validate_every": 10**9}
EVENTS = {"user": "user", "item": "item", "time": "time", "label": "label", "categorical": ["c0"]}
VERBS = {
    "add_dataset": lambda: eyecatch.add_dataset(
        Spec.parse({"name": "log", "events": EVENTS | {"path": "log.csv"}}, "")
    ),
    "train din": lambda: eyecatch.train("log", "din", name="din", settings=ONE_EPOCH),
    "train dcn": lambda: eyecatch.train("log", "dcn", name="dcn", settings=ONE_EPOCH),
    "train two-tower": lambda: eyecatch.train(
        "log", "two-tower", name="towers", settings=ONE_EPOCH
    ),
    "train item-knn": lambda: eyecatch.train("log", "item-knn", name="knn"),
    "compare_runs": lambda: eyecatch.compare_runs(["din", "dcn"]),
    "evaluate": lambda: eyecatch.evaluate("din", "log.csv", by="c0"),
    "predict": lambda: eyecatch.load_model("din").predict_to("log.csv", "scores.csv"),
    "recommend": lambda: eyecatch.recommend("din", "1"),
    "recommend_all": lambda: eyecatch.recommend_all("towers", "lists.csv"),
    "importance": lambda: eyecatch.importance("din"),
    "export": lambda: eyecatch.export("din", "bundle"),
    "refit": lambda: eyecatch.refit("din"),
    "append_dataset": lambda: eyecatch.append_dataset("log", "later.csv"),
    "import_run": lambda: eyecatch.import_run("printed.txt", "printed"),
    "export_run": lambda: eyecatch.export_run("printed", "curves.csv"),
}


def seconds_of(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, cwd=HOME)
    return time.perf_counter() - began


def start() -> None:
    """The light commands, with 20 runs and 20 jobs to list."""
    shutil.rmtree(HOME, ignore_errors=True)
    for _ in range(20):
        eyecatch.start_run(workspace=HOME / "eyecatch-workspace").finish()
        eyecatch.submit_job(["true"], workspace=HOME / "eyecatch-workspace")
    program = Path(sys.executable).with_name("eyecatch")
    commands = {words: [program, *words.split()] for words in ("--help", "runs list", "jobs list")}
    commands["import torch"] = [sys.executable, "-c", "import torch"]
    rounds = [[seconds_of(*command) for command in commands.values()] for _ in range(9)]
    times = [median(each) for each in zip(*rounds, strict=True)]
    for name, seconds in zip(commands, times, strict=True):
        print(f"  {name:16}{seconds:6.2f} s, {seconds / times[-1]:.2f} of torch's import")


def write_inputs(folder: Path, rows: int) -> None:
    """There are ten times as many users and items too."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    log = generated_log(rows + rows // 10, rows // 20, rows // 50, categorical=1)
    csv.write_csv(log[:rows], folder / "log.csv")
    csv.write_csv(log[rows:], folder / "later.csv")
    losses = np.random.default_rng(0).random(rows // 10)
    lines = (f"step {step} loss {loss:.4f} lr 1e-3\n" for step, loss in enumerate(losses))
    (folder / "printed.txt").write_text("".join(lines))


def growth() -> None:
    """Each verb from Python, on 100,000 events and on a million, without its imports."""
    for rows in SIZES:
        write_inputs(HOME / str(rows), rows)
    for verb in VERBS:
        small, large = (
            run_measured([sys.executable, __file__, "--", verb], HOME / str(rows)) for rows in SIZES
        )
        short, long = small["seconds"], large["seconds"]
        times = f"{short:6.2f} s,{long:7.2f} s,{long / short:5.1f}x"
        print(f"  {verb:16}{times}, {large['memory']:.2f} GiB", flush=True)


def time_one(verb: str) -> None:
    for module in ("recommending", "rank", "transfer"):
        import_module(f"eyecatch.api.{module}")
    began = time.perf_counter()
    VERBS[verb]()
    print(json.dumps({"seconds": time.perf_counter() - began}))


if __name__ == "__main__" and sys.argv[1:2] == ["--"]:
    time_one(sys.argv[2])
elif __name__ == "__main__":
    # An installed package has its bytecode, as torch does.
    compileall.compile_dir(Path(eyecatch.__file__).parent, quiet=1)
    run_parts(__doc__, start, growth)
