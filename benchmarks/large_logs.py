"""Register 5 and 50 million events from CSV, and train din on the larger for an epoch."""

import compileall
import math
import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv
from training import run_measured
from workloads import WORK, run_parts

import eyecatch

SMALL, LARGE, PART = 5_000_000, 50_000_000, 1_000_000
HOME = WORK / "large"
SPEC = """
name = "{name}"
[events]
path = "{name}.csv"
user = "user"
item = "item"
time = "time"
label = "clicked"
categorical = ["device"]
numeric = ["price"]
"""


def write_log(rows):
    """A month in no order, with a user for every 10 events and an item for every 50."""
    name, random = f"log-{rows // PART}M", np.random.default_rng(0)
    if (spec := WORK / f"{name}.toml").exists():
        return spec
    WORK.mkdir(exist_ok=True)
    users, items = rows // 10, rows // 50
    appeal = random.normal(-2.5, 1, items)
    with spec.with_suffix(".csv").open("wb") as file:
        for start in range(0, rows, PART):
            user, item = random.integers(users, size=PART), random.integers(items, size=PART)
            columns = {
                "user": compute.binary_join_element_wise("u", pa.array(user).cast("string"), ""),
                "item": item + 10**7,
                "time": 1_770_000_000 + random.integers(30 * 86400, size=PART),
                "device": pa.array(["phone", "desktop", "tablet"]).take(
                    random.integers(3, size=PART)
                ),
                "price": random.lognormal(3, 1, PART).round(2),
                "clicked": (random.logistic(size=PART) < appeal[item]).astype(np.int8),
            }
            options = csv.WriteOptions(include_header=not start, quoting_style="none")
            csv.write_csv(pa.table(columns), file, options)
    spec.write_text(SPEC.format(name=name))
    return spec


def timed(*command):
    return run_measured([sys.executable, *command])


def register(rows):
    spec = write_log(rows)
    shutil.rmtree(HOME / "datasets" / spec.stem, ignore_errors=True)
    words = ["data", "add", spec, "--memory", "4GiB", "--json", "--workspace", HOME]
    return timed("-m", "eyecatch", *words)


def prepare_with_pandas(rows):
    with TemporaryDirectory(dir=WORK) as folder:
        script = Path(__file__).with_name("careful_pandas.py")
        return timed(script, write_log(rows).with_suffix(".csv"), folder)


def sort_with_duckdb(rows):
    with TemporaryDirectory(dir=WORK) as folder:
        ordered = f"FROM '{write_log(rows).with_suffix('.csv')}' ORDER BY time"
        query = f"SET memory_limit = '3.2GiB'; SET temp_directory = '{folder}'; "
        query += f"SET enable_progress_bar = false; COPY ({ordered}) TO '{folder}/sorted.parquet'"
        return timed("-c", "import duckdb, sys; duckdb.execute(sys.argv[1]); print({})", query)


def show(name, results):
    seconds, memory = (median(each[key] for each in results) for key in ("wall", "memory"))
    print(f"  {name:24}{seconds:8.2f} s, {memory:.2f} GiB", flush=True)
    return seconds


def against_pandas():
    """5M events, whole commands, medians of five rounds."""
    ours, theirs = zip(
        *((register(SMALL), prepare_with_pandas(SMALL)) for _ in range(5)), strict=True
    )
    print(f"  {show('pandas with Arrow', theirs) / show('Eyecatch', ours):.2f}x")


def growth():
    """From 5M events to 50M."""
    small, large = show("5M", [register(SMALL) for _ in range(3)]), show("50M", [register(LARGE)])
    sort = LARGE * math.log(LARGE) / (SMALL * math.log(SMALL))
    print(f"  {large / small:.1f} times as long, where n log n gives {sort:.1f}")
    small, large = (sort_with_duckdb(rows)["wall"] for rows in (SMALL, LARGE))
    print(f"  {large / small:.1f} times for DuckDB to sort the same files by time")


def epoch():
    """One epoch of din on what the last part registered."""
    words = [
        "train",
        write_log(LARGE).stem,
        "--model",
        "din",
        "--set",
        "epochs=1",
        "--set",
        "patience=99",
    ]
    result = timed("-m", "eyecatch", *words, "--json", "--workspace", HOME)
    show(f"{result['samples_per_second']:,.0f} samples/s", [result])
    print(f"  {result['epochs']:g} epoch, test AUC {result['test']['auc']:.4f}")


if __name__ == "__main__":
    # An installed package has its bytecode, as pandas does.
    compileall.compile_dir(Path(eyecatch.__file__).parent, quiet=1)
    run_parts(__doc__, against_pandas, growth, epoch)
