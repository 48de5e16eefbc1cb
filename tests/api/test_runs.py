import math
from itertools import product
from statistics import mean, stdev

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


def test_seeds_are_averaged_and_a_real_difference_is_told_from_chance(shop):
    results = {
        model: [eyecatch.train(shop, model, seed=seed, settings={"epochs": 2}) for seed in (0, 1)]
        for model in ("din", "dicm")
    }
    comparison = eyecatch.compare_runs([r.run for each in results.values() for r in each])
    assert [variant.settings for variant in comparison.variants] == [
        {"model": "dicm"},
        {"model": "din"},
    ]
    means = {model: mean(r.test.auc for r in each) for model, each in results.items()}
    best, difference = comparison.variants[0].results["test/auc"], comparison.difference["test"]
    assert (best.mean, best.sd) == (means["dicm"], stdev(r.test.auc for r in results["dicm"]))
    assert difference.auc == pytest.approx(means["dicm"] - means["din"])
    assert 0 < difference.low < difference.auc < difference.high


def test_scripts_are_ranked_on_their_last_validation_and_a_diverged_one_comes_last():
    for name, valid, train in (("wild", math.nan, 0.0), ("fitted", 0.9, 0.1), ("sound", 0.5, 0.4)):
        with eyecatch.start_run(name, group="g", settings={"size": len(name), "same": 1}) as run:
            run.log({"val_loss": 0.01, "loss": 1.0})
            run.log({"val_loss": valid, "loss": train})
    comparison = eyecatch.compare_runs(group="g")
    assert [run.name for run in comparison.runs] == ["sound", "fitted", "wild"]
    assert comparison.differing == {"size": [5, 6, 4]}
    by_loss = eyecatch.compare_runs(group="g", by="loss", lowest_first=False)
    assert by_loss.results["loss"] == [0.4, 0.1, 0.0]
    with pytest.raises(EyecatchError, match='Did you mean "loss"'):
        eyecatch.compare_runs(group="g", by="los")


def test_a_failed_run_never_wins_and_a_folder_for_each_seed_makes_no_difference():
    for lr, seed in product((1, 2), (0, 1)):
        run = eyecatch.start_run(group="g", seed=seed, settings={"lr": lr, "out": f"o/{seed}"})
        run.scalar("valid/rmsle", 1 / lr)
        run.finish(ValueError() if lr == 2 else None)
    comparison = eyecatch.compare_runs(group="g")
    assert [(v.settings, len(v.runs)) for v in comparison.variants] == [
        ({"lr": 1}, 2),
        ({"lr": 2}, 2),
    ]
    assert comparison.lowest_first
    assert "broke off" in comparison.remarks[0]


def test_runs_on_other_rows_are_not_ranked(shop, add_log):
    train(shop, "a")
    train(add_log({"x": range(100), "y": [0, 1] * 50}, label="y", numeric=["x"]), "b")
    comparison = eyecatch.compare_runs(["a", "b"])
    assert (comparison.ranked_by, comparison.difference) == (None, {})
    assert "a is on demo@1, b is on log@1" in comparison.remarks[0]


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
