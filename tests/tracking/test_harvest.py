import os
import socket
import subprocess
import sys
import time

import pytest

from eyecatch.tracking import RunRecord, create_run
from eyecatch.tracking.events.messages import Event
from eyecatch.tracking.events.records import frame
from eyecatch.tracking.harvest import Harvest
from eyecatch.workspace import Workspace


@pytest.fixture
def start(tmp_path):
    def start(name="job", offset=0, pids=(), **record):
        run = create_run(RunRecord(name=name, **record), Workspace.locate())
        where = {"folders": [tmp_path], "since": time.time(), "pids": lambda: set(pids)}
        return run, Harvest(run, tmp_path / "log", offset, patterns=[], **where)

    return start


def append(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content)


def write_events(folder, pid, value, age=0):
    name = f"events.out.tfevents.{int(time.time()) - age}.{socket.gethostname()}.{pid}.0"
    event = Event(step=1, summary={"value": [{"tag": b"loss", "simple_value": value}]})
    append(folder / name, frame(event.SerializeToString()))


def curves(run):
    return {name: run.curves.read(name)["value"].tolist() for name in run.curves.metrics()}


def test_output_is_followed_from_its_offset_and_half_a_line_waits(start, tmp_path):
    append(tmp_path / "log", b"loss: 9.5\nstep 1 loss: 0.5\nstep 2 loss: 0.2")
    run, harvest = start(offset=10)
    harvest.poll()
    assert curves(run) == {"loss": [0.5]}
    append(tmp_path / "log", b"5")
    harvest.finish()
    assert curves(run) == {"loss": [0.5, 0.25]}
    assert run.record().remarks == []


def test_output_without_curves_is_remarked_on_but_not_that_of_built_in_training(start, tmp_path):
    append(tmp_path / "log", b"hello\n<3|0.5>\n")
    (run, harvest), (built_in, other) = start(), start("other", model="din")
    harvest.finish(), other.finish()
    [remark] = run.record().remarks
    assert "<3|0.5>" in remark
    assert "--pattern" in remark
    assert built_in.record().remarks == []


def test_only_the_jobs_own_event_files_give_its_curves(start, tmp_path):
    run, harvest = start(pids=[os.getpid()])
    append(tmp_path / "log", b"loss: 0.5\n")
    write_events(tmp_path / "logs/mine/train", os.getpid(), 1)
    write_events(tmp_path / "logs/earlier", os.getpid(), 2, age=60)
    write_events(tmp_path / "logs/anothers", os.getppid(), 3)
    harvest.finish()
    assert curves(run) == {"train/loss": [1]}


def test_a_writer_that_was_never_seen_counts_unless_another_job_knows_it(start, tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    (run, harvest), (other_run, other) = start(), start("other")
    write_events(tmp_path / "logs", ended.pid, 1)
    harvest.finish(), other.finish()
    assert (curves(run), curves(other_run)) == ({"loss": [1]}, {})


def test_a_job_without_event_files_loads_nothing_heavy():
    code = "import sys, eyecatch.tracking.harvest; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "torch", "google.protobuf"}.isdisjoint(loaded)
