"""Time a daily update against training from nothing, on the last seventh of the fashion log."""

import argparse
import json
import subprocess
import sys
import time
from statistics import mean

import pandas as pd
from workloads import WORK, WORKSPACE, data_folder

import eyecatch
from eyecatch.data import Spec

NAME = "fashion-daily"


def timed(*words: object) -> tuple[dict, float]:
    """Run a whole command, start-up included."""
    command = [sys.executable, "-m", "eyecatch", *words, "--json", "--workspace", WORKSPACE]
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
    return json.loads(done.stdout), time.perf_counter() - start


def clear() -> None:
    for run in eyecatch.list_runs(workspace=WORKSPACE):
        if run.dataset.startswith(f"{NAME}@"):
            eyecatch.remove_run(run.name, workspace=WORKSPACE)
    if NAME in (dataset.name for dataset in eyecatch.list_datasets(workspace=WORKSPACE)):
        eyecatch.remove_dataset(NAME, workspace=WORKSPACE)


def prepare() -> float:
    """Register six sevenths of the steps, append the rest, and return how long that took."""
    hm = data_folder() / "hm"
    log = pd.read_parquet(hm / "choices.parquet")
    new = log["step"] > log["step"].max() * 6 / 7
    WORK.mkdir(exist_ok=True)
    log[~new].to_parquet(WORK / "before.parquet")
    log[new].to_parquet(WORK / "after.parquet")
    events = {"user": "customer_id", "item": "article_id", "time": "step", "label": "bought"}
    events["path"] = str(WORK / "before.parquet")
    spec = {"name": NAME, "events": events, "items": {"images": str(hm / "images")}}
    eyecatch.add_dataset(Spec.parse(spec, NAME), workspace=WORKSPACE)
    return timed("data", "append", NAME, WORK / "after.parquet", "--images", hm / "images")[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    clear()
    appending = prepare()
    results: dict[str, list[tuple[dict, float]]] = {}
    for seed in range(parser.parse_args().seeds):
        warm = ["--warm-start", timed("train", f"{NAME}@1", "--seed", seed)[0]["run"]]
        ways = {"from nothing": [], "warm": warm, "reset": [*warm, "--set", "reset_tables=true"]}
        for way, words in ways.items():
            results.setdefault(way, []).append(timed("train", NAME, "--seed", seed, *words))
    print(f"append: {appending:.1f} s")
    for way, runs in results.items():
        seconds = [f"{seconds:.1f}" for _, seconds in runs]
        print(f"{way}: {mean(seconds for _, seconds in runs):.1f} s ({', '.join(seconds)})")
        for split in ("valid", "test"):
            aucs = [result[split]["auc"] for result, _ in runs]
            print(f"  {split} AUC {mean(aucs):.4f} ({', '.join(f'{auc:.4f}' for auc in aucs)})")


if __name__ == "__main__":
    main()
