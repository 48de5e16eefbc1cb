"""Built-in training and datasets in the queue."""

import sys

import pytest

import eyecatch
from eyecatch import EyecatchError

LOG = {"user": [1, 2, 3] * 40, "item": [1, 2, 3, 4] * 30, "clicked": [0, 1, 1, 0, 0, 1, 0, 1] * 15}
ROLES = {"user": "user", "item": "item", "label": "clicked"}


def outcome(name):
    run = eyecatch.open_run(name)
    result = run.record().result
    losses = run.curves.read("train/loss")[["step", "value"]].tolist()
    return result["valid"], result["test"], result["steps"], losses


def test_a_preempted_run_ends_just_as_an_unbroken_one(bench, shop):
    how = {"settings": {"epochs": 2, "batch_size": 128}, "threads": 1}
    job = eyecatch.queue_train("demo", "din", name="broken", **how)
    bench.worker()
    bench.until(lambda: eyecatch.list_runs() and eyecatch.open_run("broken").curves.metrics())
    bench.wait(bench.shell("true", priority=1))
    eyecatch.train("demo", "din", name="unbroken", **how)
    (job,) = bench.wait(job.id)
    record = eyecatch.open_run("broken").record()
    assert (job.state, job.attempts, record.state, record.job) == ("done", 2, "done", job.id)
    assert record.resumed_at[0] > 0
    assert outcome("broken") == outcome("unbroken")


def test_training_is_checked_pinned_and_given_its_gpus_at_once(bench, shop, monkeypatch):
    job = eyecatch.queue_train("demo", name="a")
    assert (job.dataset, job.gpus, job.preemptible) == ("demo@1", 0, True)
    assert "demo@1" in job.command
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert eyecatch.queue_train("demo", ranks=2).gpus == 2
    assert eyecatch.queue_train("demo", ranks=2, settings={"device": "cpu"}).gpus == 0
    eyecatch.start_run("b").finish()
    mistakes = {
        "belongs to job 1": {"name": "a"},
        "already a run": {"name": "b"},
        "GPU of its own": {"ranks": 2, "gpus": 1},
        'unknown key "lrr"': {"settings": {"lrr": 1}, "after": [1]},
    }
    for message, options in mistakes.items():
        with pytest.raises(EyecatchError, match=message):
            eyecatch.queue_train("demo", **options)


def test_a_sweep_queues_every_combination_or_none(bench, shop):
    with pytest.raises(EyecatchError, match="lr"):
        eyecatch.sweep("demo", grid={"lr": [0.1, -1]})
    with pytest.raises(EyecatchError, match="1,200 jobs"):
        eyecatch.sweep("demo", grid={"epochs": range(1, 601)}, seeds=2)
    assert eyecatch.list_jobs() == []

    queued = eyecatch.sweep("demo", ["din", "dicm"], grid={"hidden": [[8, 4], [8]]}, seeds=2)
    assert eyecatch.list_jobs(group=queued.group) == queued.jobs
    assert len({job.command for job in queued.jobs}) == 8
    assert "hidden=8,4" in queued.jobs[0].command


def test_a_version_that_a_job_pins_is_neither_removed_nor_pruned(bench, add_log):
    add_log(LOG, **ROLES)
    id = bench.shell("echo $EYECATCH_DATASET >> notes", dataset="log", name="needy")
    add_log({key: values * 2 for key, values in LOG.items()}, **ROLES)
    for name in ("log", "log@1"):
        with pytest.raises(EyecatchError, match=r"job 1 \(needy\)"):
            eyecatch.remove_dataset(name)
    assert eyecatch.prune("log", keep=1).needed == {"log@1": [f"job {id} (needy)"]}
    bench.drain()
    assert bench.notes() == ["log@1"]
    assert eyecatch.prune("log", keep=1).versions == ["log@1"]


def test_a_job_that_waits_for_a_preparation_pins_its_version_when_it_starts(bench, shop_files):
    words = [sys.executable, "-m", "eyecatch", "data", "add", shop_files / "shop.toml"]
    after = [eyecatch.submit_job(words).id]
    for name in ("demo", "deno"):
        bench.shell("echo $EYECATCH_DATASET >> notes", dataset=name, after=after)
    _, good, bad = bench.drain()
    assert bench.notes() == [good.dataset] == ["demo@1"]
    assert 'no dataset "deno"' in bad.reason
