"""The examples' specs on the real data, with default settings."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import eyecatch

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


def test_fashion_ranks_new_articles_and_predict_agrees(add_example, real_data):
    result = eyecatch.train(add_example("fashion"), "dicm")
    assert result.test.auc > 0.71
    assert result.test.cold_auc > 0.68
    rows = pd.read_parquet(real_data / "hm" / "choices.parquet").query("split == 'test'")
    scores = eyecatch.predict(result.run, rows)["score"].to_numpy()
    assert roc_auc_score(rows["bought"], scores) == pytest.approx(result.test.auc, abs=1e-6)
