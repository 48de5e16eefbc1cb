"""The command line, the queue and pruning, on labelled examples."""

import json
import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

import eyecatch
from eyecatch.cli import app


def run(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("EYECATCH_WORKSPACE", str(tmp_path / "workspace"))


def test_from_class_folders_to_predictions(files, tmp_path):
    added = json.loads(run("data", "add", files / "stripes.toml", "--json"))
    assert (added["name"], added["rows"]) == ("stripes", {"train": 105, "valid": 15, "test": 30})
    assert "images in 3 classes" in run("data", "list")
    assert ["plain", "35", "5", "10"] in map(str.split, run("data", "show", "stripes").splitlines())
    words = ["--name", "weak", "--set", "max_steps=1", "--set", "lr=1e-9", "--json"]
    test = json.loads(run("train", "stripes", *words))["test"]
    confusion = eyecatch.open_run("weak").confusion()
    assert len(confusion.mistakes) == round(30 * (1 - test["accuracy"])) > 0
    for shown in (run("runs", "show", "weak"), run("evaluate", "weak")):
        assert ["plain", *map(str, confusion.matrix[2])] in map(str.split, shown.splitlines())
        assert "most confident mistakes" in shown
    assert json.loads(run("runs", "show", "weak", "--json"))["confusion"] == confusion.model_dump()
    for _ in range(2):
        run("predict", "weak", files / "stripes", "-o", tmp_path / "out.csv")
    assert len(pd.read_csv(tmp_path / "out.csv")) == 150


def test_a_sweep_trains_the_model_that_suits_and_is_ranked_on_map(files):
    eyecatch.add_dataset(files / "questions.toml")
    settings = {"encoder": "cnn", "dim": 16, "max_steps": 30}
    sweep = eyecatch.sweep("questions", grid={"lr": [1e-6, 0.03]}, settings=settings, threads=1)
    run("worker", "--until-empty")
    comparison = eyecatch.compare_runs(group=sweep.group)
    assert comparison.ranked_by == "valid/map"
    assert comparison.differing["lr"] == [0.03, 1e-6]


def test_pruning_an_old_run_takes_its_encoder_too(files, tmp_path):
    spec = shutil.copytree(files, tmp_path / "files", ignore=lambda *_: ["home"]) / "stripes.toml"
    for name in ("old", "new"):
        next(spec.parent.glob("stripes/*/*.png")).unlink()
        eyecatch.train(eyecatch.add_dataset(spec), name=name, settings={"max_steps": 1})
    assert eyecatch.prune("stripes", keep=1, weights=True).versions == ["stripes@1"]
    assert not list(eyecatch.open_run("old").folder.glob("model.*"))
    assert eyecatch.evaluate("new").overall.rows
