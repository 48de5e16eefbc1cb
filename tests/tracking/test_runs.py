import json
import math

import pytest

from eyecatch import EyecatchError
from eyecatch.tracking import RunRecord, create_run, list_runs, open_run
from eyecatch.workspace import Workspace


@pytest.fixture
def home():
    return Workspace.locate()


def create(name, home, **options):
    record = RunRecord(name=name, model="din", dataset="shop@1", seed=0, settings={}, versions={})
    return create_run(record, home, **options)


@pytest.mark.parametrize("name", ["../x", "..", "<script>", "a/b", "日本語", "-rf *"])
def test_a_runs_name_stays_text(home, name):
    assert create(name, home).folder.resolve().parent == home.runs
    assert open_run(name, home).record().name == name
    assert [record.name for record in list_runs(home)] == [name]


def test_a_name_is_never_taken_twice(home):
    names = [create("run", home, numbered=True).record().name for _ in range(2)]
    assert names == ["run-1", "run-2"]
    with pytest.raises(EyecatchError, match='already a run "run-2"'):
        create("run-2", home)
    with pytest.raises(EyecatchError, match='Did you mean "run-1"'):
        open_run("rum-1", home)


def test_a_run_in_a_newer_format_is_refused(home):
    path = create("run", home).folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(EyecatchError, match="format 99"):
        list_runs(home)


def test_curves_keep_any_name_and_any_value(home):
    curves = create("run", home).curves
    for metric, value in {"a/b": 6.05e-06, "A/B": -math.inf, "../c": 3.0}.items():
        curves.add(metric, 7, value)
        assert curves.read(metric)[["step", "value"]].tolist() == [(7, value)]
    assert curves.metrics() == ["../c", "A/B", "a/b"]


def test_a_torn_point_is_dropped_and_a_curve_never_doubles_back(home):
    curves = create("run", home).curves
    for step in (10, 20, 30):
        curves.add("loss", step, 1.0)
    (path,) = curves.folder.glob("*.points")
    path.write_bytes(path.read_bytes() + b"torn")
    assert curves.read("loss")["step"].tolist() == [10, 20, 30]
    curves.rewind(20)
    curves.add("loss", 30, 0.5)
    assert curves.read("loss")[["step", "value"]].tolist() == [(10, 1.0), (20, 1.0), (30, 0.5)]
