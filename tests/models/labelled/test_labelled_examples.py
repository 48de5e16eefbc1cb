"""The examples, on real data."""

import runpy
import shutil
from pathlib import Path

import pytest

import eyecatch

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("EYECATCH_WORKSPACE", str(tmp_path / "workspace"))


@pytest.fixture
def example(request, real_data, tmp_path):
    ignored = shutil.ignore_patterns("data")
    folder = shutil.copytree(EXAMPLES / request.param, tmp_path / "example", ignore=ignored)
    (folder / "data").symlink_to(real_data)
    return folder


@pytest.mark.parametrize("example", ["spoken-digits"], indirect=True)
def test_spoken_digits_are_told_apart(example):
    runpy.run_path(str(example / "list_clips.py"))
    result = eyecatch.train(eyecatch.add_dataset(example / "spec.toml"))
    assert result.test.accuracy > 0.88
    assert len(eyecatch.evaluate(result.run, example / "clips.csv", by="speaker").slices) == 6


@pytest.mark.parametrize("example", ["questions"], indirect=True)
def test_wikiqa_has_its_published_sizes_and_the_cnn_ranks_it(example):
    dataset = eyecatch.add_dataset(example / "spec.toml")
    assert dataset.summary.rows == {"train": 20_360, "valid": 2_733, "test": 6_165}
    result = eyecatch.train(dataset, settings={"encoder": "cnn", "dim": 64, "epochs": 1})
    assert result.test.questions == 243
    assert result.test.map > 0.55
    assert len(eyecatch.predict(result.run, example / "ask.csv")) == 5
