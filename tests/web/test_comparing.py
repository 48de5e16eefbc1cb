import csv
import io
import math

import numpy as np
import pytest

import eyecatch
from eyecatch.tracking import Curves


def table(client, **view):
    return client.get("/api/runs", params=view).json()


def names(client, **view):
    return [row["name"] for row in table(client, **view)["rows"]]


def lines(client, runs, metric="loss", **chart):
    return client.post("/api/curves", json={"runs": runs, "metric": metric, **chart}).json()


@pytest.fixture
def sweep(log_run):
    for lr, valid, test in ((0.1, 0.3, 0.1), (0.15, 0.2, 0.9), (2, math.nan, 0)):
        for seed in (0, 1):
            curves = {"valid/loss": [1, valid + seed / 100], "test/loss": [test]}
            log_run(f"{lr}-{seed}", curves, settings={"lr": lr, "size": 8}, seed=seed)


def test_runs_are_ranked_on_validation_and_only_on_the_same_rows(client, sweep, shop, log_run):
    log_run("elsewhere", {"valid/loss": [9.0]}, dataset="demo")
    found = table(client)
    assert [(row["name"], row["rank"]) for row in found["rows"]] == [
        ("elsewhere", 1),
        *(("0.15-0", 1), ("0.15-1", 1), ("0.1-0", 2), ("0.1-1", 2), ("2-0", None), ("2-1", None)),
    ]
    assert table(client, search="0.1")["settings"] == ["lr", "seed"]


def test_the_table_is_filtered_and_sorted(client, sweep):
    assert names(client, search="LR=0.1 seed=1") == ["0.1-1"]
    assert names(client, sort="settings.lr", reverse=True)[::2] == ["2-0", "0.15-0", "0.1-0"]
    assert names(client, sort="results.valid/loss", reverse=True)[::2] == ["0.1-1", "0.15-1", "2-0"]
    assert names(client, by="test/loss")[0] == "2-0"
    assert [row["name"] for row in table(client, run=["2-1", "gone"], search="0.1")["drawn"]] == [
        "2-1"
    ]


def test_a_script_may_have_settings_that_are_named_as_columns_are(client, log_run):
    log_run("a", {}, settings={"model": "vit", "rank": 4})
    log_run("b", {}, settings={"model": ["x", "y"], "rank": 8})
    assert table(client)["settings"] == ["model", "rank"]
    assert names(client, search="model=vit") == ["a"]


def test_the_table_follows_changes_and_a_run_keeps_its_colour(client, sweep, workspace):
    before = {row["name"]: row["colour"] for row in table(client)["rows"]}
    assert len(set(before.values())) == 6
    client.delete("/api/run", params={"name": "0.1-0"})
    client.patch("/api/run", params={"name": "2-1"}, json={"name": "..", "notes": "diverged"})
    [row] = table(client, search="diverged")["rows"]
    assert (row["name"], row["colour"]) == ("..", before["2-1"])
    (eyecatch.open_run("2-0").folder / "run.json").write_text("{")
    assert (found := table(client))["total"] == 4
    assert "2-0 is left out" in found["remarks"][-1]
    assert client.patch("/api/run", params={"name": ".."}, json={"name": "last"}).is_success


def test_a_spike_shows_and_zooming_reaches_single_points(client, log_run):
    values = np.ones(200_000)
    values[[777, 150_000]] = 50, np.nan
    with Curves(log_run("long", {}).origin("logged")) as curves:
        curves.extend("loss", np.arange(len(values)), values, 1e9 + np.arange(len(values)) / 2)
    [whole] = lines(client, ["long", "gone"], buckets=100)
    assert (len(whole["x"]), max(whole["high"]), whole["exact"]) == (100, 50, False)
    assert whole["not_finite"] == [pytest.approx(150_000, abs=1000)]
    [near] = lines(client, ["long"], start=776, stop=778)
    assert (near["x"], near["y"], near["exact"]) == (
        [775, 776, 777, 778, 779],
        [1, 1, 50, 1, 1],
        True,
    )
    assert lines(client, ["long"], axis="time", start=388, stop=389)[0]["y"] == near["y"]
    assert lines(client, ["long"], axis="time", start=388.1, stop=388.2)[0]["y"] == [1, 50]


def test_seeds_become_their_mean_and_spread(client, log_run):
    for seed, values in enumerate([[1, 2, 3], [3, 6]]):
        log_run(f"seed-{seed}", {"loss": values}, seed=seed)
    log_run("other", {"loss": [9]}, seed=0, settings={"lr": 1})
    mean, other = lines(client, ["seed-0", "seed-1", "other"], seeds=True)
    assert (mean["runs"], mean["y"], other["y"]) == (["seed-0", "seed-1"], [2, 4, 3], [9])
    assert mean["high"] == pytest.approx([2 + 2**0.5, 4 + 8**0.5, 3])


def test_downloads_are_text_to_a_spreadsheet(client, log_run):
    def rows(path, **query):
        return list(
            csv.DictReader(io.StringIO(client.get(path, params=query).content.decode("utf-8-sig")))
        )

    log_run("=1+1", {"@a,b": [-1.5, 2, 3]}, settings={"+key": "-x"}).add_note('=cmd\n"two"')
    log_run("plain", {})
    row = next(row for row in rows("/api/runs.csv") if row["name"] == "'=1+1")
    assert (row["notes"], row["'+key"], row["'@a,b"]) == ('\'=cmd\n"two"', "'-x", "3.0")
    points = [
        (r["run"], r["metric"], r["value"]) for r in rows("/api/curves.csv", metric="@a,b", stop=1)
    ]
    assert points == [("'=1+1", "'@a,b", "-1.5"), ("'=1+1", "'@a,b", "2.0")]
