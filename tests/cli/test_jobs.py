"""The queue from the command line."""

import json
import subprocess
import sys

import pytest

import eyecatch

EYECATCH = [sys.executable, "-m", "eyecatch"]


@pytest.fixture
def run(tmp_path):
    def run(line, *words, status=0):
        command = [*EYECATCH, *line.split(), *words]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_from_submitting_to_the_reason_for_a_failure(run):
    submitted = run("jobs submit --json --name ok -- echo --json")
    assert json.loads(submitted.stdout)["id"] == 1
    assert "eyecatch worker" in submitted.stderr
    run("jobs submit -- sh -c", "echo out of luck >&2; exit 3")
    run("jobs priority 2 -4")
    with subprocess.Popen(
        [*EYECATCH, "jobs", "logs", "1", "-f"], stdout=subprocess.PIPE
    ) as follower:
        assert "no worker is running" in run("jobs wait --timeout 2.2", status=124).stderr
        run("worker --until-empty")
        assert follower.communicate()[0] == b"--json\n"
    run("jobs wait 1")
    assert "it exited with 3" in run("jobs wait 1 2", status=1).stdout
    assert "  out of luck" in run("jobs show 2").stdout
    listed = json.loads(run("jobs list --json").stdout)
    assert [(j["name"], j["state"], j["attempts"], j["priority"]) for j in listed] == [
        ("ok", "done", 1, 0),
        ("sh-2", "failed", 1, -4),
    ]
    run("jobs retry 2")
    assert json.loads(run("jobs cancel 2 --json").stdout)["state"] == "cancelled"
    assert json.loads(run("jobs remove --finished --json").stdout) == {"removed": [1, 2]}
    assert "no job 1" in run("jobs logs 1", status=2).stderr


def test_training_and_sweeps_are_queued(run, shop):
    assert "Add --queue" in run("train demo --priority 1", status=2).stderr
    assert json.loads(run("train demo --queue --priority 2 --json").stdout)["priority"] == 2
    printed = run("sweep demo --grid lr=0.1,0.3 --grid hidden=[20,8],[6] --seeds 2 --name g").stdout
    assert "eyecatch runs compare --group g" in printed
    jobs = eyecatch.list_jobs(group="g")
    assert len(jobs) == 8
    assert {job.settings["hidden"] for job in jobs} == {"[20,8]", "[6]"}


@pytest.mark.parametrize("line", ["jobs submit true", "jobs list", "worker --until-empty"])
def test_the_queue_loads_no_heavy_library(line):
    command = [sys.executable, "-X", "importtime", *EYECATCH[1:], *line.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "sqlite3" in loaded
    assert not loaded & {"torch", "duckdb", "numpy"}
