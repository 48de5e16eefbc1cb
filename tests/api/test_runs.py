import pytest

import eyecatch
from eyecatch import EyecatchError


def train(dataset, name, **settings):
    return eyecatch.train(dataset, "din", name=name, settings={"epochs": 1, **settings})


def test_runs_are_ranked_on_validation_beside_what_differs(shop):
    results = [train(shop, "a", lr=1e-6), train(shop, "b", lr=1e-2), train(shop, "c", lr=1e-4)]
    ranked = sorted(results, key=lambda result: -result.valid.auc)
    comparison = eyecatch.compare_runs(["a", "b", "c"])
    assert [run.name for run in comparison.runs] == [result.run for result in ranked]
    assert comparison.differing == {"lr": [run.settings["lr"] for run in comparison.runs]}


def test_runs_on_other_rows_are_not_ranked(shop, add_log):
    train(shop, "a")
    train(add_log({"x": range(100), "y": [0, 1] * 50}, label="y", numeric=["x"]), "b")
    with pytest.raises(EyecatchError, match="a is on demo@1, b is on log@1"):
        eyecatch.compare_runs(["a", "b"])


@pytest.mark.parametrize("name", ["demo", "demo@1"])
def test_a_dataset_stays_while_a_run_needs_it(shop, name):
    train(shop, "first")
    with pytest.raises(EyecatchError, match="needed by these runs: first"):
        eyecatch.remove_dataset(name)
    eyecatch.remove_run("first")
    eyecatch.remove_dataset(name)
    assert eyecatch.list_datasets() == eyecatch.list_runs() == []


def test_a_finished_run_is_not_resumed(shop):
    train(shop, "first")
    with pytest.raises(EyecatchError, match="is done"):
        eyecatch.resume("first")
