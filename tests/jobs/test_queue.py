"""What starts when, and what a job is given."""

import json
import os
import sqlite3
import stat
import sys
import time
from contextlib import closing
from itertools import pairwise

import pytest

import eyecatch
from eyecatch import EyecatchError


def test_jobs_run_by_priority_and_then_as_they_came(bench):
    for name, priority in zip("abcde", [0, 0, 5, -1, 5], strict=True):
        bench.shell(f"echo {name} >> notes", priority=priority)
    eyecatch.set_priority(2, 9)
    assert {job.state for job in bench.drain()} == {"done"}
    assert bench.notes() == list("bcead")


def test_a_job_keeps_its_words_folder_and_environment(bench, monkeypatch, workspace):
    words = ["$HOME", "a b", "; touch x", "*", ""]
    script = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), {**os.environ}]))"
    (folder := bench.folder / "elsewhere").mkdir()
    monkeypatch.setenv("SECRET", "hunter2")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    job = eyecatch.submit_job([sys.executable, "-c", script, *words], folder=folder, name="../x")
    monkeypatch.setenv("SECRET", "the worker's")
    assert "hunter2" not in job.model_dump_json()
    assert stat.S_IMODE((workspace / "jobs/queue.sqlite").stat().st_mode) == 0o600

    bench.drain(slots=1024)
    got, cwd, environment = json.loads(eyecatch.job_logs(job.id).text)
    assert (got, cwd) == (words, str(folder))
    expected = {"SECRET": "hunter2", "OMP_NUM_THREADS": "1", "EYECATCH_RUN": "../x"}
    assert expected.items() <= environment.items()
    assert b"hunter2" not in (workspace / "jobs/queue.sqlite").read_bytes()


def test_each_job_sees_only_its_own_gpus_and_one_that_cannot_fit_says_why(bench):
    script = 'echo "[$CUDA_VISIBLE_DEVICES]" >> notes; until [ -e go ]; do sleep 0.02; done'
    huge, *others = (bench.shell(script, gpus=gpus) for gpus in (4, 2, 1, 1, 0))
    bench.worker("--slots", 4, "--gpus", "4,5,7")
    bench.until(lambda: len(bench.notes()) == 3)
    assert sorted(bench.notes()) == ["[4,5]", "[7]", "[]"]
    assert eyecatch.open_job(huge).waiting == "it needs 4 GPUs, and the worker has 3."
    bench.open("go")
    assert {job.state for job in bench.wait(*others)} == {"done"}


def test_only_a_preemptible_job_makes_way_and_that_costs_it_no_retry(bench):
    saves = "trap 'exit 0' TERM; echo low$EYECATCH_ATTEMPT >> notes"
    low = bench.shell(f"{saves}; until [ -e go ]; do sleep 0.02; done", preemptible=True)
    firm = bench.gated("firm", priority=-5)
    bench.worker("--slots", 2)
    bench.until(lambda: len(bench.notes()) == 2)
    bench.gated("high", priority=1)
    bench.until(lambda: "high" in bench.notes())
    assert eyecatch.open_run(eyecatch.open_job(low).run).record().state == "interrupted"
    bench.open("high", "go", "firm")
    ended = [(job.state, job.attempts, job.failures) for job in bench.wait(low, firm)]
    assert ended == [("done", 2, 0), ("done", 1, 0)]
    assert bench.notes()[2:] == ["high", "low2"]


def test_retries_back_off_and_share_one_run(bench):
    script = "import time; print(time.time(), file=open('notes', 'a')); raise SystemExit(3)"
    eyecatch.submit_job([sys.executable, "-c", script], retries=2)
    (job,) = bench.drain()
    assert (job.state, job.attempts, job.reason) == ("failed", 3, "it exited with 3.")
    first, second = (b - a for a, b in pairwise(map(float, bench.notes())))
    assert first >= 1
    assert second >= 2
    (run,) = eyecatch.list_runs()
    assert (run.state, run.error) == ("failed", "job 1: it exited with 3.")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["sh", "-c", "trap '' TERM; sleep 600"], "time limit of 0.3 s"),
        (["sh", "-c", "kill -9 $$"], "SIGKILL"),
        (["echo hi"], 'no program "echo hi". No shell'),
    ],
)
def test_a_failure_has_its_reason(bench, command, reason):
    eyecatch.submit_job(command, time_limit="0.3s", grace=0.1)
    (job,) = bench.drain()
    assert job.state == "failed"
    assert reason in job.reason
    assert not bench.sleepers()


def test_dependants_wait_end_with_their_dependency_and_return_with_it(bench):
    first = bench.shell("test -e mended && echo first >> notes")
    second = bench.shell("echo second >> notes", after=[first], priority=1)
    bench.shell("echo third >> notes", after=[first, second], priority=2)
    jobs = bench.drain(slots=3)
    assert [(job.state, job.attempts) for job in jobs] == [("failed", 1), *[("failed", 0)] * 2]
    assert jobs[1].reason == "job 1, which it waited for, failed."
    with pytest.raises(EyecatchError, match="jobs retry 1"):
        eyecatch.retry_job(second)

    bench.open("mended")
    eyecatch.retry_job(first)
    bench.drain(slots=3)
    assert bench.notes() == ["first", "second", "third"]


def test_a_grid_gives_runs_with_settings_and_curves(bench):
    script = "for i in 1 2 3; do echo Iteration $i, loss = $((i * $2)).5; done"
    words = ["sh", "-c", script, "sh", "--scale", "{k}", "--seed=7"]
    eyecatch.submit_grid(words, {"k": [2, 5]}, name="g")
    bench.drain()
    runs = eyecatch.list_runs()
    assert [(run.settings, run.seed, run.group, run.state) for run in runs] == [
        ({"scale": k, "k": k}, 7, "g-grid-1", "done") for k in (2, 5)
    ]
    curves = eyecatch.open_run(runs[1].name).curves
    (metric,) = curves.metrics()
    assert curves.read(metric)["value"].tolist() == [5.5, 10.5, 15.5]


def test_a_pattern_that_never_ends_holds_up_neither_a_cancel_nor_the_next_job(bench):
    script = f"echo {'1' * 60}; echo stuck >> notes; sleep 600"
    stuck = bench.shell(script, patterns=[r"(?P<loss>(\d+)+)x"])
    following = bench.shell("true")
    bench.worker()
    bench.until(bench.notes)
    runner = eyecatch.open_job(stuck).runner.pid
    time.sleep(0.3)
    assert eyecatch.cancel_job(stuck).state == "cancelled"
    assert bench.wait(following)[0].state == "done"
    for process in bench.processes():
        if process.ppid() == runner:
            process.kill()
    bench.wait(stuck)


def test_a_log_is_read_in_pieces_that_split_no_character(bench):
    job = eyecatch.submit_job(["printf", "aé€"]).id
    bench.drain()
    first = eyecatch.job_logs(job, limit=4)
    rest = eyecatch.job_logs(job, offset=first.offset)
    assert [(first.text, first.complete), (rest.text, rest.complete)] == [
        ("aé", False),
        ("€", True),
    ]


def test_removal_takes_only_finished_jobs_and_frees_no_id(bench, workspace):
    bench.shell("true", name="same"), bench.shell("true", name="same")
    bench.drain()
    assert eyecatch.remove_jobs() == [1, 2]
    assert bench.shell("true") == 3
    with pytest.raises(EyecatchError, match="is queued"):
        eyecatch.remove_jobs([3])
    assert not (workspace / "jobs/1").exists()
    assert [run.name for run in eyecatch.list_runs()] == ["same", "same-1"]


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("echo hi", {}, "each a word of its own"),
        (["true"], {"after": [9]}, "no job 9"),
        (["true"], {"time_limit": "soon"}, "no length of time"),
        (["true"], {"retries": -1}, "retries"),
        (["true"], {"priorty": 1}, 'Did you mean "priority"'),
        (["true"], {"patterns": ["("]}, "not a regular expression"),
        (["true"], {"name": " "}, "can't be a name"),
        (["true", os.fsdecode(b"\xff")], {}, "UTF-8"),
    ],
)
def test_a_mistake_queues_nothing(bench, command, options, message):
    with pytest.raises(EyecatchError, match=message):
        eyecatch.submit_job(command, **options)
    assert eyecatch.list_jobs() == []


def test_looking_creates_nothing_and_a_newer_format_is_refused(workspace):
    assert eyecatch.list_jobs() == eyecatch.wait_jobs() == []
    assert not workspace.exists()
    eyecatch.submit_job(["true"])
    with closing(sqlite3.connect(workspace / "jobs/queue.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(EyecatchError, match="format 99"):
        eyecatch.list_jobs()
