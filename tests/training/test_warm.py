"""Daily updates: warm starts and refits."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from typer.testing import CliRunner

import eyecatch
from eyecatch import EyecatchError
from eyecatch.cli import app
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.shards import load_shards

QUICK = {"epochs": 4, "batch_size": 256, "precision": "fp32"}
STILL = {"lr": 1e-12, "table_lr": 1e-12, "max_steps": 1}


@pytest.fixture(scope="module")
def days(shop_files, tmp_path_factory):
    """A workspace with the run `monday` on `demo@1`, and `demo@2`, which has one more day."""
    folder = shutil.copytree(shop_files, tmp_path_factory.mktemp("days") / "shop")
    clicks = pd.read_csv(folder / "clicks.csv", dtype=str).sort_values("time")
    new = clicks["time"] > clicks["time"].iloc[20_000]
    clicks[~new].to_csv(folder / "clicks.csv", index=False)
    home = folder / "home"
    eyecatch.add_dataset(folder / "shop.toml", workspace=home)
    eyecatch.train("demo", name="monday", settings=QUICK | {"dim": 8}, workspace=home)
    eyecatch.append_dataset("demo", clicks[new], workspace=home)
    return home, clicks[~new], clicks[new]


@pytest.fixture(autouse=True)
def _copy_of_days(days, workspace):
    shutil.copytree(days[0], workspace)


def weights(run):
    return load_shards(eyecatch.open_run(run).weights, Exchange())[0]


def test_a_warm_start_begins_where_its_parent_ended(days):
    eyecatch.train("demo", name="same", warm_start="monday", settings=STILL)
    before, after = weights("monday"), weights("same")
    assert len(after["tables.item"]) > len(before["tables.item"])
    old = days[1]
    np.testing.assert_allclose(
        eyecatch.load_model("same").score(old), eyecatch.load_model("monday").score(old), atol=1e-5
    )
    known = len(before["squares.item"])
    assert (after["squares.item"][:known] >= before["squares.item"]).all()
    assert after["squares.item"][known:].max() < before["squares.item"][0] / 10


def test_a_warm_start_trains_on_the_new_rows_alone_and_gains_from_its_parent():
    old, new = eyecatch.open_dataset("demo@1"), eyecatch.open_dataset("demo")
    once = {"epochs": 1, "batch_size": 256}
    warm = eyecatch.train("demo", warm_start="monday", settings=once)
    assert warm.steps == -(-(len(new.train) - len(old.train)) // 256)
    assert eyecatch.open_run(warm.run).record().settings["dim"] == 8
    cold = eyecatch.train("demo", settings=once | {"max_steps": warm.steps})
    assert warm.valid.logloss < cold.valid.logloss - 0.01


def test_tables_can_start_afresh_while_the_rest_is_kept():
    eyecatch.train(
        "demo", name="reset", warm_start="monday", settings=STILL | {"reset_tables": True}
    )
    eyecatch.train("demo", name="fresh", settings=STILL | {"dim": 8})
    parent, reset, fresh = map(weights, ("monday", "reset", "fresh"))
    for name, tensor in reset.items():
        if name.startswith(("model.", "tables.")):
            source = parent if name.startswith("model.") else fresh
            torch.testing.assert_close(tensor, source[name])


def test_a_refit_learns_the_held_out_rows_and_reports_the_metrics_from_before(days, capsys):
    parent, result = eyecatch.open_run("monday").record(), eyecatch.refit("monday", name="served")
    old = eyecatch.open_dataset("demo@1")
    assert result.steps == -(-(len(old.valid) + len(old.test)) // 256)
    assert (result.test.model_dump(), result.measured_on) == (parent.result["test"], "monday")

    held_out = days[1].tail(len(old.test))
    before, after = (eyecatch.evaluate(run, held_out).overall for run in ("monday", "served"))
    assert after.logloss < before.logloss
    assert after.cold_rows == 0 < before.cold_rows
    assert capsys.readouterr().err.count("too hopeful") == 1

    tuesday = eyecatch.train("demo", warm_start="served", settings=STILL)
    record = eyecatch.open_run(tuesday.run).record()
    assert record.first_row == sum(old.summary.rows.values())
    assert record.settings["epochs"] > 1
    np.testing.assert_allclose(
        eyecatch.load_model(tuesday.run).score(held_out),
        eyecatch.load_model("served").score(held_out),
        atol=1e-5,
    )


def test_ranks_warm_start_and_refit_as_one_process_does(days):
    for ranks in (1, 2):
        name = f"on {ranks}"
        eyecatch.train("demo", name=name, warm_start="monday", settings={"epochs": 1}, ranks=ranks)
        eyecatch.refit(name, name=f"served {name}", ranks=ranks)
    alone, together = (eyecatch.load_model(f"served on {n}").score(days[2]) for n in (1, 2))
    np.testing.assert_allclose(together, alone, atol=2e-3)


def test_what_cannot_go_on_from_a_run_is_refused(add_log):
    add_log({"x": range(100), "y": [0, 1] * 50}, label="y", numeric=["x"])
    eyecatch.refit("monday", name="served", settings=STILL)
    for message, call in {
        "other layers": lambda: eyecatch.train("demo", warm_start="monday", settings={"dim": 4}),
        "is a dicm model": lambda: eyecatch.train("demo", "din", warm_start="monday"),
        "demo@1": lambda: eyecatch.train("log", warm_start="monday"),
        "refit": lambda: eyecatch.train("demo@1", warm_start="served"),
        "forget all ids": lambda: eyecatch.refit("monday", settings={"reset_tables": True}),
        "is a refit": lambda: eyecatch.refit("served"),
        'Did you mean "monday"': lambda: eyecatch.refit("mondy"),
    }.items():
        with pytest.raises(EyecatchError, match=message):
            call()
    assert [run.name for run in eyecatch.list_runs()] == ["monday", "served"]


def test_pruning_keeps_what_runs_need_until_told_and_never_the_newest_weights(days):
    scores = eyecatch.load_model("monday").score(days[2])
    eyecatch.train("demo@1", "din", name="trial", settings=STILL)
    eyecatch.open_run("monday").checkpoint.write_bytes(b"left over")
    done = eyecatch.prune("demo", keep=1, weights=True)
    assert (done.versions, done.checkpoints, done.needed) == (
        [],
        ["monday"],
        {"demo@1": ["monday", "trial"]},
    )

    eyecatch.remove_run("trial")
    eyecatch.train("demo", name="tuesday", warm_start="monday", settings=STILL)
    assert eyecatch.prune("demo", keep=1).bytes == 0
    assert eyecatch.prune("demo", keep=2, weights=True).bytes == 0
    planned = eyecatch.prune("demo", keep=1, weights=True, dry_run=True)
    assert (eyecatch.load_model("monday").score(days[2]) == scores).all()

    assert eyecatch.prune("demo", keep=1, weights=True) == planned
    assert (planned.versions, planned.weights) == (["demo@1"], ["monday"])
    with pytest.raises(EyecatchError, match="has been pruned"):
        eyecatch.load_model("monday")
    with pytest.raises(EyecatchError, match="no version"):
        eyecatch.open_dataset("demo@1")
    assert len(eyecatch.open_run("monday").curves.read("valid/auc"))
    assert eyecatch.refit("tuesday").steps


def test_the_manuals_nightly_script_is_safe_to_repeat(days, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "scaling.md").read_text()
    (script,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    eyecatch.remove_dataset("demo@2")
    eyecatch.train("demo", name="demo-v1", settings={"epochs": 1})
    days[2].to_csv(events := tmp_path / "day.csv", index=False)
    monkeypatch.setattr(sys, "argv", ["", "demo", str(events), str(days[0].parent / "photos")])
    exec(script, {})
    runs = eyecatch.list_runs()
    assert [(run.name, run.warm_start, run.state) for run in runs[2:]] == [
        ("demo-v2", "demo-v1", "done"),
        ("demo-v2-served", "demo-v2", "done"),
    ]
    exec(script, {})
    days[2][:0].to_csv(events, index=False)
    exec(script, {})
    assert eyecatch.list_runs() == runs


def test_the_command_line_says_whose_metrics_a_refit_shows():
    def printed(*words):
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == 0
        return done.stdout

    assert 'those of "monday"' in printed("refit", "monday", "--name", "served")
    assert 'those of "monday"' in printed("runs", "show", "served")
    for words in (["list"], ["compare", "monday", "served"]):
        assert "A refit shows the metrics of" in printed("runs", *words)
    assert "Kept demo@1, which these runs need: monday, served." in printed(
        "prune", "demo", "--keep", "1"
    )
