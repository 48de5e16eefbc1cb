"""The command line, as separate processes."""

import json
import os
import shlex
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import eyecatch


@pytest.fixture
def run(tmp_path):
    def run(*words, status=0, python=(), env=None):
        command = [sys.executable, *python, "-m", "eyecatch", *map(str, words)]
        environment = os.environ | (env or {})
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=environment
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def test_from_a_log_to_scores(run, shop_files, tmp_path):
    def document(*words):
        return json.loads(run(*words, "--json", "--workspace", "elsewhere").stdout)

    (tmp_path / "shop.toml").write_text(run("data", "init", shop_files / "clicks.csv").stdout)
    added = document("data", "add", "shop.toml")
    assert (added["users"], added["items"], sum(added["rows"].values())) == (400, 300, 24_000)
    assert document("data", "list") == [document("data", "show", added["name"])] == [added]

    trained = document("train", added["name"], "--model", "din", "--name", "a", "--set", "epochs=2")
    assert trained["samples_per_second"] > 0
    document("predict", "a", shop_files / "clicks.csv", "-o", "scores.parquet")
    test = pd.read_parquet(tmp_path / "scores.parquet").tail(added["rows"]["test"])
    auc = roc_auc_score(test["clicked"].astype(int), test["score"])
    assert auc == pytest.approx(trained["test"]["auc"], abs=1e-6)

    sliced = document("evaluate", "a", shop_files / "clicks.csv", "--by", "device")
    assert list(sliced["slices"]) == ["phone", "desktop"]
    assert document("runs", "show", "a")["curves"]["valid/auc"]["step"] == [19, 38]
    assert document("runs", "remove", "a") == {"removed": "a"}
    assert document("runs", "list") == []
    assert not (tmp_path / "workspace").exists()


def test_the_demo_needs_no_download_and_its_next_steps_work(run):
    lines = run("demo", env={"HF_HUB_OFFLINE": "1"}).stdout.splitlines()
    (new_products,) = (line for line in lines if line.startswith("AUC, new products"))
    din, dicm = map(float, new_products.split()[-2:])
    assert dicm > din + 0.2
    assert any("simulated" in line for line in lines)
    steps = [shlex.split(line)[1:] for line in lines if line.startswith("  eyecatch")]
    for step in steps[:3]:
        assert "demo" in run(*step).stdout or step[0] == "predict"


def test_tables_show_names_as_they_were_typed(run, shop, shop_files):
    name = "[bold]../x:smile:"
    eyecatch.train(shop, "din", name=name, settings={"epochs": 1})
    for words in (["list"], ["show", name], ["compare", name]):
        assert name in run("runs", *words).stdout
    by_side_column = run("evaluate", name, shop_files / "clicks.csv", "--by", "arrival").stdout
    assert "opening" in by_side_column


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "deno"], 'Did you mean "demo"'),
        (["train", "demo", "--set", "epochs"], "has no value"),
        (["train", "demo", "--seed", "-1"], "out of range"),
        (["predict", "nope", "x.csv", "-o", "y.csv"], 'no run "nope"'),
        (["data", "add", "nope.toml"], "nope.toml"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(run, shop, words, message):
    done = run(*words, status=2)
    assert done.stderr.startswith("error: ")
    assert message in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("words", ["--help", "models", "runs list", "data list", "data show demo"])
def test_light_commands_do_not_load_torch(run, shop, words):
    imports = run(*words.split(), python=["-X", "importtime"]).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert "torch" not in loaded
