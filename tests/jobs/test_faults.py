"""Cancels and kills."""

import random
import resource
import subprocess
import sys
import time
from itertools import accumulate

import psutil
import pytest

import eyecatch
from eyecatch import EyecatchError
from eyecatch.jobs import open_store
from eyecatch.jobs.job import Identity
from eyecatch.jobs.processes import identify
from eyecatch.workspace import Workspace

FAMILY = """
trap '' TERM
sleep 600 &
(setsid sleep 600 &)
env -i setsid sleep 600 &
(env -i sleep 600 &)
"""


def test_a_cancel_ends_every_descendant_with_no_worker_and_no_retry(bench):
    id = bench.shell(f"{FAMILY} wait", retries=3, grace=0.2)
    dependant = bench.shell("true", after=[id])
    worker = bench.worker()
    bench.until(lambda: len(bench.sleepers()) == 4)
    worker.terminate()
    assert worker.wait() == 0
    assert eyecatch.list_runs()[0].state == "running"

    job = eyecatch.cancel_job(id)
    assert not bench.sleepers()
    assert (job.state, job.attempts, eyecatch.list_runs()[0].state) == ("cancelled", 1, "cancelled")
    assert eyecatch.open_job(dependant).state == "cancelled"


def test_a_job_that_ends_by_itself_leaves_nothing_behind(bench):
    bench.shell(FAMILY, grace=0.2)
    assert bench.drain()[0].state == "done"
    assert not bench.sleepers()


def test_a_child_keeps_its_grace_when_its_shell_ends_at_once(bench):
    child = "trap 'sleep 0.3; echo saved >> notes; exit' TERM; echo up >> notes; sleep 600 & wait"
    id = bench.shell(f'sh -c "{child}"; true')
    bench.worker()
    bench.until(bench.sleepers)
    eyecatch.cancel_job(id)
    assert bench.notes() == ["up", "saved"]


def test_a_new_worker_counts_the_jobs_of_a_killed_one_and_a_second_is_refused(bench):
    bench.gated("first")
    worker = bench.worker()
    bench.until(bench.notes)
    with pytest.raises(EyecatchError, match=f"already running .* process {worker.pid}"):
        eyecatch.run_worker()
    worker.kill()
    bench.shell("test -e first")
    bench.worker()
    time.sleep(0.4)
    bench.open("first")
    assert [(job.state, job.attempts) for job in bench.wait(1, 2)] == [("done", 1)] * 2


@pytest.mark.parametrize("with_worker", [True, False])
def test_a_job_whose_runner_is_killed_is_ended_before_it_runs_again(bench, with_worker):
    id = bench.shell(f"[ $EYECATCH_ATTEMPT = 2 ] && exit; {FAMILY} wait", retries=1)
    worker = bench.worker()
    bench.until(lambda: len(bench.sleepers()) == 4)
    if not with_worker:
        worker.kill()
        worker.wait()
    psutil.Process(eyecatch.open_job(id).runner.pid).kill()
    if not with_worker:
        bench.until(lambda: eyecatch.list_runs()[0].state == "died")
    assert "runner was killed" in bench.until(lambda: eyecatch.open_job(id).reason)
    assert not bench.sleepers()
    (job,) = bench.wait(id) if with_worker else bench.drain()
    assert (job.state, job.attempts) == ("done", 2)


@pytest.mark.parametrize(
    ("change", "preemptible", "state", "reason"),
    [
        ({"start": 1}, False, "failed", "runner was killed"),
        ({"boot": "earlier"}, False, "failed", "machine restarted"),
        ({"boot": "earlier"}, True, "queued", "machine restarted"),
    ],
)
def test_a_reused_pid_is_left_alone(bench, change, preemptible, state, reason):
    id = bench.shell("true", preemptible=preemptible)
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as bystander:
        former = Identity(**identify(bystander.pid)._asdict() | change)
        with open_store(Workspace.locate()) as store:
            store.save(store.job(id).changed(state="running", runner=former, process=former))
        job = eyecatch.open_job(id)
        survived = bystander.poll() is None
        bystander.kill()
    assert (job.state, survived) == (state, True)
    assert reason in job.reason


def test_a_full_disk_is_a_clear_error_and_the_queue_still_opens(bench):
    bench.shell("true")
    words = ["jobs", "submit", "--grid", f"k={','.join(map(str, range(300)))}", "--", "echo", "{k}"]
    done = subprocess.run(
        [sys.executable, "-m", "eyecatch", *words],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith("error: ")
    assert "free space" in done.stderr
    assert [job.id for job in eyecatch.list_jobs()] == [1]


def test_200_jobs_run_exactly_once_though_the_worker_is_killed_50_times(bench):
    script = "echo +{n} >> notes; sleep 0.05; echo -{n} >> notes"
    eyecatch.submit_grid(["sh", "-c", script], {"n": range(200)})
    moments = random.Random(0)
    for _ in range(50):
        before = len(bench.notes())
        worker = bench.worker("--slots", 2)
        # Half of the kills fall around a worker's first order, and half amid later ones.
        if moments.random() < 0.5:
            bench.until(lambda before=before: len(bench.notes()) > min(before, 399))
        time.sleep(moments.uniform(0, 0.15))
        worker.kill()
        worker.wait()
    assert {(job.state, job.attempts) for job in bench.drain(slots=2)} == {("done", 1)}
    notes = bench.notes()
    assert sorted(notes) == sorted(f"{sign}{n}" for sign in "+-" for n in range(200))
    assert max(accumulate(1 if note[0] == "+" else -1 for note in notes)) == 2
    assert [run.state for run in eyecatch.list_runs()] == ["done"] * 200
    bench.until(lambda: not bench.processes())
