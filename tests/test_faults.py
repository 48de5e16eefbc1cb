"""A kill or a full disk in the middle of a write, and commands that run at once."""

import hashlib
import resource
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import eyecatch

# Kills its own process at the Nth change to a file, or with 0, prints how many there are.
DOOMED = """
import atexit, os, signal, sys
from eyecatch.cli import main

fatal, home, seen = int(sys.argv.pop(1)), sys.argv.pop(1), [0]

def watch(event, details):
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event in ("os.rename", "os.mkdir", "os.link")) and home in str(details[0]):
        seen[0] += 1
        if seen[0] == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
atexit.register(lambda: print(seen[0]))
main()
"""
KILLS = 4
SPEC = """
name = "demo"
[events]
path = "clicks.csv"
user = "shopper"
item = "product"
time = "time"
label = "clicked"
"""


@pytest.fixture
def commands(shop, shop_files, tmp_path):
    """Each takes a number, to have new work each time."""
    clicks = pd.read_csv(shop_files / "clicks.csv", parse_dates=["time"])

    def add(number):
        clicks[number:].to_csv(tmp_path / "clicks.csv", index=False)
        (tmp_path / "spec.toml").write_text(SPEC)
        return ["data", "add", tmp_path / "spec.toml"]

    def append(number):
        day = clicks[:500].assign(time=clicks["time"] + pd.Timedelta(days=40 * (number + 1)))
        day.to_csv(path := tmp_path / f"day-{number}.csv", index=False)
        return ["data", "append", "demo", path]

    def export(number):
        if not eyecatch.list_runs():
            eyecatch.train(shop, name="model", settings={"max_steps": 2})
        return ["export", "model", tmp_path / "bundles" / str(number)]

    def checkpoint(number):
        settings = ["--set", "max_steps=4", "--set", "validate_every=1", "--set", "patience=9"]
        return ["train", "demo", "--model", "din", "--name", f"run-{number}", *settings]

    return {each.__name__: each for each in (add, append, export, checkpoint)}


def contents(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def leftovers(folder):
    return [p for p in folder.rglob("*") if p.name.startswith(".") or p.parent.name == "scratch"]


def run(words, fatal=0, home="", **options):
    command = [sys.executable, "-c", DOOMED, str(fatal), str(home), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("name", ["add", "append", "export"])
def test_a_kill_or_a_full_disk_leaves_what_was_there_and_nothing_else(
    commands, name, workspace, tmp_path
):
    changes = int(run(commands[name](1), 0, tmp_path, check=True).stdout.split()[-1])
    stored = partial(
        contents, workspace / "datasets", workspace / "runs", tmp_path / "bundles" / "1"
    )
    before, words = stored(), commands[name](2)
    for fatal in [changes * step // (KILLS + 1) for step in range(1, KILLS + 1)]:
        assert run(words, fatal, tmp_path).returncode == -9
        assert stored() == before
        assert not (tmp_path / "bundles" / "2").exists()
    assert leftovers(tmp_path)
    for size in (2_000, 100_000):
        full = run(
            words, preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
        )
        assert (full.returncode, "Traceback" in full.stderr) == (1, False), full.stderr
        assert stored() == before
    run(words, check=True)
    assert before.items() <= stored().items()
    assert leftovers(tmp_path) == []


def test_a_kill_among_checkpoints_costs_only_steps(commands, tmp_path):
    changes = int(run(commands["checkpoint"](0), 0, tmp_path, check=True).stdout.split()[-1])
    unbroken = eyecatch.open_run("run-0")
    for number in range(1, KILLS + 1):
        assert (
            run(commands["checkpoint"](number), changes * (number + 3) // 9, tmp_path).returncode
            == -9
        )
        assert eyecatch.resume(f"run-{number}").test.auc == unbroken.record().result["test"]["auc"]
        files = [
            {p.name for p in r.folder.iterdir() if p.suffix != ".lock"}
            for r in (eyecatch.open_run(f"run-{number}"), unbroken)
        ]
        assert files[0] == files[1]


def test_commands_at_once_do_no_harm(commands, shop):
    all_words = [commands[name](1) for name in ("export", "add", "add", "checkpoint")]
    all_words.append(all_words[0])
    processes = [
        subprocess.Popen([sys.executable, "-m", "eyecatch", *map(str, w)]) for w in all_words
    ]
    first, *others, last = (process.wait() for process in processes)
    assert (others, sorted([first, last])) == ([0, 0, 0], [0, 2])
    assert eyecatch.open_dataset("demo").version == 2
    assert eyecatch.recommend(all_words[0][-1], "S0001") == eyecatch.recommend("model", "S0001")
