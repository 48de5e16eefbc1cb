import argparse
import io
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import eyecatch
from eyecatch import EyecatchError


def points(name, metric):
    return eyecatch.open_run(name).curves.read(metric)[["step", "value"]].tolist()


def python(code, **options):
    command = [sys.executable, "-c", f"import eyecatch, os, sys\n{code}"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_a_script_records_numbers_of_any_library_settings_and_notes():
    options = argparse.Namespace(lr=np.float32(0.5), out=Path("a"), adam={"eps": math.inf})
    with eyecatch.start_run("mine", settings=options, seed=3) as run:
        for value in (1, np.float32(2), torch.tensor(3.0, requires_grad=True)):
            run.scalar("loss", value)
        run.log({"valid/auc": 0.5, "loss": 4}, step=np.int64(10))
        run.settings({"layers": (2, 3), "api-key": "x", "db": {"password": "x", "at": "a://u:x@h"}})
        run.note("first")
        run.note("second")
        assert eyecatch.open_run("mine").record().state == "running"
    record = eyecatch.open_run("mine").record()
    assert record.settings == {
        "lr": 0.5,
        "out": "a",
        "adam.eps": "inf",
        "layers": [2, 3],
        "db.at": "a://u:***@h",
    }
    assert (record.state, record.seed, record.notes) == ("done", 3, "first\n\nsecond")
    assert points("mine", "loss") == [(0, 1), (1, 2), (2, 3), (10, 4)]
    with pytest.raises(EyecatchError, match="has been finished"):
        run.scalar("loss", 1)


@pytest.mark.parametrize(
    ("value", "step"), [("high", 1), (torch.ones(2), 1), (None, 1), (1.0, 0.5)]
)
def test_what_is_no_point_is_refused_by_name(value, step):
    with eyecatch.start_run() as run, pytest.raises(EyecatchError, match='"loss" got the value'):
        run.scalar("loss", value, step)


def test_steps_out_of_order_many_metrics_and_threads_lose_nothing():
    with eyecatch.start_run("busy") as run, ThreadPoolExecutor(4) as pool:
        for step in (2, 0, 1):
            list(pool.map(lambda n, step=step: run.scalar(f"m{n}", n + step, step), range(300)))
    for n in range(300):
        assert points("busy", f"m{n}") == [(0, n), (1, n + 1), (2, n + 2)]


def test_a_resumed_curve_never_doubles_back():
    for steps, value in (([0, 1, 2, 3], 1.0), ([2], 2.0), ([None], 3.0)):
        with eyecatch.start_run("again", resume=True) as run:
            for step in steps:
                run.scalar("loss", value, step)
    assert points("again", "loss") == [(0, 1), (1, 1), (2, 2), (3, 3)]
    assert eyecatch.open_run("again").record().resumed_at == [2]
    with pytest.raises(EyecatchError, match="already a run"):
        eyecatch.start_run("again")


def test_a_killed_logger_loses_no_point_and_shows_as_died():
    process = python(
        "run = eyecatch.start_run('killed')\n"
        "for step in range(10**9):\n"
        "    run.scalar('loss', step / 2, step)\n"
        "    os.write(1, b'.')"
    )
    returned = len(process.stdout.read(50_000))
    assert eyecatch.open_run("killed").record().state == "running"
    process.kill()
    returned += len(process.stdout.read())
    process.communicate()
    stored = points("killed", "loss")
    assert returned <= len(stored) <= returned + 1
    assert stored == [(step, step / 2) for step in range(len(stored))]
    assert eyecatch.open_run("killed").record().state == "died"


@pytest.mark.parametrize(("ending", "state"), [("", "done"), ("1 / 0", "failed")])
def test_a_run_ends_with_its_program_which_never_loads_numpy(ending, state):
    check = "assert not {'numpy', 'torch'} & set(sys.modules)"
    python(f"eyecatch.start_run('plain').scalar('loss', 1.0)\n{check}\n{ending}").communicate()
    record = eyecatch.open_run("plain").record()
    assert record.state == state
    assert ("ZeroDivisionError" in str(record.error)) == (state == "failed")


def test_histograms_count_as_numpy_does_and_set_aside_what_is_not_finite():
    values = np.random.default_rng(0).normal(size=1000)
    with eyecatch.start_run("h") as run:
        run.histogram("w", torch.tensor([*values, math.nan, math.inf], dtype=torch.float64), 1)
        run.histogram("w", torch.ones(3, 2, dtype=torch.bfloat16), 2)
        run.histogram("w", [], 3)
    spread, constant, empty = eyecatch.open_run("h").histograms.read("w")
    counts, edges = np.histogram(values, 64)
    assert (spread.counts.tolist(), spread.not_finite) == (counts.tolist(), 2)
    np.testing.assert_allclose(spread.edges, edges)
    assert (constant.edges.tolist(), constant.counts.tolist()) == ([1, 1], [6])
    assert empty.counts.sum() == 0


def test_an_embedding_keeps_its_labels_and_takes_pictures_in_any_form(tmp_path):
    red = Image.new("RGB", (400, 200), "red")
    red.save(path := tmp_path / "red.png")
    planes = torch.tensor([1.0, 0, 0])[:, None, None].expand(3, 8, 8)
    pictures = [red, path, path.read_bytes(), np.asarray(red), planes, None]
    with eyecatch.start_run("e") as run:
        run.embedding("a/b", torch.eye(6), labels=["007", "日本", 2, 3, 4, ""], thumbnails=pictures)
        with pytest.raises(EyecatchError, match="6 vectors, but 1 labels"):
            run.embedding("a/b", torch.eye(6), labels=["x"])
    stored = eyecatch.open_run("e").embeddings.read("a/b")
    assert (stored.vectors == np.eye(6)).all()
    assert stored.labels == ["007", "日本", "2", "3", "4", ""]
    assert stored.thumbnails[-1] == b""
    for thumbnail in map(Image.open, map(io.BytesIO, stored.thumbnails[:-1])):
        assert max(thumbnail.size) <= 128
        assert thumbnail.getpixel((2, 2)) == pytest.approx((255, 0, 0), abs=4)


@pytest.mark.parametrize("ranks", [1, 2])
def test_built_in_training_shows_its_insides(shop, registered_shop, workspace, ranks):
    (workspace / "images").symlink_to(registered_shop.workspace.images)
    result = eyecatch.train(shop, settings={"epochs": 2}, ranks=ranks)
    run, scorer = eyecatch.open_run(result.run), eyecatch.load_model(result.run).scorer
    for kind in ("weights", "gradients"):
        histograms = run.histograms.read(f"{kind}/top.0.weight")
        assert [each.step for each in histograms] == [1, result.steps / 2, result.steps]
        assert histograms[-1].counts.sum() == scorer.model.top[0].weight.numel()
    assert {"weights/tables.item", "gradients/tables"} < set(run.histograms.names())
    graph = run.graph()
    assert ("towers.image.layers.4", "as_id.image") in graph.edges
    assert graph.nodes[0].parameters == sum(each.numel() for each in scorer.model.parameters())

    catalogue = shop.featurizer.items
    ids, images = (run.embeddings.read(name) for name in ("item ids", "item images"))
    items = catalogue.ids.indices(ids.labels)
    np.testing.assert_array_equal(ids.vectors, scorer.server.vectors[catalogue.rows[items]])
    np.testing.assert_array_equal(images.vectors, scorer.server.outputs["image"][items])
    assert all(images.thumbnails)


RETRIED = """
import os, sys, eyecatch
for name in (None, None, f"named-{sys.argv[2]}"):
    with eyecatch.start_run(name) as run:
        run.log({"valid/loss": 9.0})
        run.log({"valid/loss": float(sys.argv[2])})
        if name and os.environ["EYECATCH_ATTEMPT"] == "1":
            os._exit(1)
"""


def test_a_retried_job_finds_its_own_runs_again_and_never_takes_anothers():
    with eyecatch.start_run("named-2") as other:
        other.scalar("valid/loss", 5.0)
    command = [sys.executable, "-c", RETRIED, "--lr", "{lr}"]
    first, second = eyecatch.submit_grid(command, {"lr": [1, 2]}, name="j", group="g", retries=1)
    eyecatch.run_worker(2, until_empty=True)
    assert [job.state for job in eyecatch.wait_jobs([first.id, second.id])] == ["done", "failed"]
    assert points("named-2", "valid/loss") == [(0, 5)]
    own = [run for run in eyecatch.list_runs(group="g") if run.job == first.id]
    assert [run.name for run in own] == ["j-1", "j-1-part-2", "named-1"]
    for run in own:
        assert (run.state, run.settings) == ("done", {"lr": 1})
        assert points(run.name, "valid/loss") == [(0, 9), (1, 1)]
