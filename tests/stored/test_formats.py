"""What earlier versions stored still opens, whole. `store.py` makes the archives."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import eyecatch
from eyecatch import EyecatchError
from eyecatch.workspace import FORMAT

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def expected(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def test_the_present_format_has_its_archive():
    assert f"format-{FORMAT}.tar.xz" in [path.name for path in ARCHIVES]


def test_runs_and_the_bundle_give_the_same_scores(expected):
    for model, (rows, scores) in (
        expected["scores"] | {"bundle": expected["scores"]["dicm"]}
    ).items():
        assert eyecatch.predict(model, rows)["score"].to_pylist() == pytest.approx(scores, abs=1e-5)
    added = eyecatch.load_model("bundle").score_items("S0001", ["new", "P0003"])
    assert (added.scores, added.unknown.items) == (pytest.approx(expected["added"], abs=1e-5), [])


def test_curves_and_jobs_are_there_and_work_goes_on(expected):
    run, [job] = eyecatch.open_run("script"), eyecatch.list_jobs()
    assert run.curves.read("loss")[["step", "value"]].tolist() == [(3, 0.5)]
    assert run.histograms.read("weights")[0].counts.sum() == 10
    assert run.embeddings.read("points").labels == ["a", "b"]
    assert (job.state, eyecatch.open_run(job.run).curves.last_values()) == ("done", {"loss": 0.25})
    assert (
        eyecatch.evaluate("dicm").overall.auc
        == eyecatch.open_run("dicm").record().result["test"]["auc"]
    )
    later = pd.read_csv("rows.csv").assign(time=pd.date_range("2026-06-01", periods=20))
    assert eyecatch.append_dataset("shop", later).version == 3
    assert eyecatch.train("shop", warm_start="dicm").steps


@pytest.mark.parametrize(
    ("path", "use"),
    [
        ("workspace/datasets/shop/2/dataset.json", lambda: eyecatch.open_dataset("shop")),
        ("workspace/runs/dicm/run.json", lambda: eyecatch.load_model("dicm")),
        ("workspace/images/store.json", lambda: eyecatch.export("dicm", "again")),
        ("workspace/jobs/queue.sqlite", eyecatch.list_jobs),
        ("bundle/bundle.json", lambda: eyecatch.load_model("bundle")),
        ("bundle/added.sqlite", lambda: eyecatch.load_model("bundle")),
    ],
)
def test_a_newer_format_is_refused_by_name(expected, path, use):
    if path.endswith(".json"):
        Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | {"format": 99}))
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 99")
    with pytest.raises(EyecatchError, match=f"(?s){path} is in format 99.*Upgrade"):
        use()
