import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import eyecatch
from eyecatch import EyecatchError

IDS = {"user": "shopper", "item": "product", "time": "time"}


@pytest.fixture(scope="module")
def result(registered_shop):
    return eyecatch.train(registered_shop, "dicm", settings={"epochs": 8})


@pytest.fixture(scope="module")
def model(result, registered_shop):
    return eyecatch.load_model(result.run, workspace=registered_shop.workspace.root)


@pytest.fixture(scope="module")
def clicks(shop_files):
    return pd.read_csv(shop_files / "clicks.csv")


@pytest.fixture
def test_rows(clicks, result):
    return clicks.tail(result.test.rows).sample(frac=1, random_state=0).reset_index(drop=True)


def test_predicting_the_test_rows_gives_the_auc_that_training_reported(model, result, test_rows):
    scores = model.score(test_rows.drop(columns="clicked"))
    assert roc_auc_score(test_rows["clicked"], scores) == pytest.approx(result.test.auc, abs=1e-9)


def test_evaluating_the_test_rows_gives_every_metric_again(model, result, test_rows):
    assert model.evaluate(test_rows).overall.model_dump() == pytest.approx(result.test.model_dump())


def test_a_row_scores_the_same_alone_and_whatever_its_label(model, test_rows):
    alone = [model.score(test_rows.iloc[[row]].assign(clicked="?"))[0] for row in range(4)]
    assert alone == pytest.approx(model.score(test_rows)[:4], abs=1e-6)


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
def test_any_kind_of_table_comes_back_with_a_score(model, test_rows, convert):
    scored = model.predict(convert(test_rows.to_dict("list")))
    assert scored.column_names == [*test_rows.columns, "score"]
    assert scored["score"].to_pylist() == model.score(test_rows).tolist()


def test_strangers_share_the_unknown_row_and_new_products_keep_their_looks(model):
    rows = pd.DataFrame({"product": ["nope", "007", "P0298", "P0299", "P0000"]})
    scores = model.score(rows.assign(shopper="stranger", device="watch"))
    assert scores[0] == pytest.approx(scores[1], abs=1e-7)
    assert len(set(scores[1:].round(5))) == 4


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), (".TSV", "\t")])
def test_a_file_keeps_its_rows_and_text(model, tmp_path, suffix, separator):
    source, out = tmp_path / "rows.csv", tmp_path / f"scores{suffix}"
    source.write_text('note,shopper,product,device\n"a,""b""\nc",007,P0001,\nNA,1e5,P0002,phone\n')
    assert model.predict_to(source, out).rows == 2
    written = pd.read_csv(out, sep=separator, dtype=str, keep_default_na=False)
    assert written.drop(columns="score").equals(pd.read_csv(source, dtype=str, na_filter=False))
    assert written["score"].map(float).tolist() == model.score(source).tolist()


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("rows.csv", "is the file being scored"),
        ("scores.xlsx", "End its name in"),
        ("nowhere/scores.csv", "no folder"),
        ("old.csv", 'already have a column "score"'),
    ],
)
def test_a_refused_output_harms_no_file(model, test_rows, tmp_path, out, message):
    test_rows.assign(score=1).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "old.csv").write_text("keep me")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(EyecatchError, match=message):
        model.predict_to(tmp_path / "rows.csv", tmp_path / out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_glob_is_not_overwritten_and_plain_cells_stay_unquoted(model, test_rows, tmp_path):
    test_rows.to_csv(source := tmp_path / "a.tsv", sep="\t", index=False)
    with pytest.raises(EyecatchError, match="is the file being scored"):
        model.predict_to(tmp_path / "*.tsv", source)
    model.predict_to(source, out := tmp_path / "b.tsv")
    kept = [line.rpartition("\t")[0] for line in out.read_text().splitlines()]
    assert kept == source.read_text().splitlines()


def test_slices_match_scikit_learn_and_drift_shows(model, test_rows):
    test_rows.loc[:599, "device"] = "watch"
    test_rows.loc[600:899, "device"] = None
    evaluation, scores = model.evaluate(test_rows, by="device"), model.score(test_rows)
    for device, rows in test_rows.fillna("").groupby("device"):
        expected = roc_auc_score(rows["clicked"], scores[rows.index])
        assert evaluation.slices[device].auc == pytest.approx(expected)
    assert evaluation.coverage["device"].unknown == pytest.approx(600 / len(test_rows))
    assert evaluation.coverage["device"].missing == pytest.approx(300 / len(test_rows))
    assert evaluation.training_coverage["device"].missing == 0


def test_gauc_tells_new_users_apart(model, test_rows):
    test_rows["shopper"] = [f"new-{row % 5}" for row in test_rows.index]
    scores = model.score(test_rows)
    users = [rows for _, rows in test_rows.groupby("shopper")]
    aucs = [roc_auc_score(rows["clicked"], scores[rows.index]) for rows in users]
    expected = np.average(aucs, weights=list(map(len, users)))
    assert model.evaluate(test_rows).overall.gauc == pytest.approx(expected)


def test_scores_are_corrected_for_dropped_non_clicks(clicks, add_log):
    kept = (clicks["clicked"] == 1) | (np.random.default_rng(0).random(len(clicks)) < 0.2)
    dataset = add_log(clicks[kept], item="product", label="clicked", negative_rate=0.2)
    scores = eyecatch.load_model(eyecatch.train(dataset, "din").run).score(clicks)
    assert clicks["clicked"][kept].mean() > 0.6
    assert scores.mean() == pytest.approx(clicks["clicked"].mean(), abs=0.04)


def test_a_log_of_purchases_alone_trains_and_evaluates(clicks, add_log, shop_files):
    bought = clicks[clicks["clicked"] == 1].drop(columns="clicked")
    dataset = add_log(bought, items={"images": str(shop_files / "photos")}, **IDS)
    result = eyecatch.train(dataset, "dicm")
    overall = eyecatch.evaluate(result.run, bought.tail(500)).overall
    assert overall.rows == 1000
    assert min(result.test.auc, overall.auc, overall.gauc) > 0.6
