"""The examples, with default settings."""

import os
import runpy
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import eyecatch
from eyecatch import graph

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def add_example(real_data, tmp_path):
    def add(name):
        (tmp_path / "data").symlink_to(real_data)
        return eyecatch.add_dataset(shutil.copy(EXAMPLES / name / "spec.toml", tmp_path))

    return add


def test_movielens_holds_its_quality(add_example):
    dataset = add_example("movielens")
    assert eyecatch.train(dataset, "din").test.auc > 0.72
    assert eyecatch.train(dataset, "dicm").test.auc > 0.73


def test_fashion_ranks_new_articles_and_predict_agrees(add_example, real_data, tmp_path):
    result = eyecatch.train(add_example("fashion"), "dicm")
    assert result.test.auc > 0.71
    assert result.test.cold_auc > 0.68
    rows = pd.read_parquet(real_data / "hm" / "choices.parquet").query("split == 'test'")
    scores = eyecatch.predict(result.run, rows)["score"].to_numpy()
    assert roc_auc_score(rows["bought"], scores) == pytest.approx(result.test.auc, abs=1e-6)

    # Under a new id, a cold article's photo is one that the dataset has never had.
    model = eyecatch.load_model(result.run)
    items = model.dataset.featurizer.items
    cold = items.ids.lookup((items.rows == 0).nonzero()[0][-5:])
    (photos := tmp_path / "photos").mkdir()
    for id in cold:
        shutil.copy(next((real_data / "hm" / "images").rglob(f"{id}.jpg")), photos / f"new{id}.jpg")
    eyecatch.export(result.run, tmp_path / "bundle")
    added = eyecatch.add_items(tmp_path / "bundle", images=photos)
    bundled, user = eyecatch.load_model(tmp_path / "bundle"), rows["customer_id"].mode()[0]
    expected = model.score_items(user, cold).scores
    assert bundled.score_items(user, sorted(added)).scores == pytest.approx(expected, abs=1e-4)


def test_recall_models_beat_the_most_popular_films(add_example):
    dataset = add_example("movielens")
    for model, settings in (("two-tower", {}), ("item-knn", {"feedback": "clicks"})):
        test = eyecatch.train(dataset, model, settings=settings).test
        assert test.ndcg > 1.5 * test.popular_ndcg


def test_neighbours_go_from_the_textbook_to_the_default(real_data, tmp_path):
    example = shutil.copytree(EXAMPLES / "neighbours", tmp_path / "example")
    (example / "data").symlink_to(real_data)
    subprocess.run([sys.executable, example / "run.py"], check=True)
    errors = [run.result["test"]["mse"] for run in eyecatch.list_runs()]
    assert errors == sorted(errors, reverse=True)
    assert 10 < errors[0] < 11
    assert errors[-1] < 0.93**2


def test_digits_runs_in_order_and_a_respelled_line_changes_nothing(tmp_path):
    example = shutil.copytree(EXAMPLES / "digits", tmp_path / "digits")
    script = example / "train.py"
    # The last of the three jobs spells its lines in another way.
    script.write_text(script.read_text().replace("loss = {", "loss{':' if lr == 0.3 else ' ='} {"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [example / "run.sh"], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    names = ["lr-0.03", "lr-0.1", "lr-0.3"]
    curves = [eyecatch.open_run(name).curves for name in names]
    assert [each.metrics() for each in curves] == [["loss"]] * 3
    losses = [each.read("loss") for each in curves]
    assert [each["step"].tolist() for each in losses] == [list(range(50, 301, 50))] * 3
    assert all(one["time"][-1] < other["time"][0] for one, other in pairwise(losses))
    assert losses[0]["value"][0] > losses[1]["value"][0] > losses[2]["value"][0]
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["lr", "0.03", "0.1", "0.3"] in rows
    assert ["50", *(f"{each['value'][0]:.4f}" for each in losses)] in rows


@pytest.mark.parametrize("script", ["graph/smallest.py", "graph/table.py", "water/extracted.py"])
def test_a_graph_example_prints_the_same_extracted_and_eagerly(script, capsys, monkeypatch):
    monkeypatch.syspath_prepend((EXAMPLES / script).parent)
    printed = []
    for eagerly in (True, False):
        with graph.eager(eagerly):
            step = runpy.run_path(str(EXAMPLES / script), run_name=Path(script).stem)["step"]
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] != ""
    assert step.program.graphs == 1


def test_water_learns_its_boundary_and_plots_it(tmp_path):
    command = [sys.executable, EXAMPLES / "water" / "run.py", tmp_path / "water.png"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert int(done.stdout.split()[0]) >= 45
    assert (tmp_path / "water.png").stat().st_size
