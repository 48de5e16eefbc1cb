"""Columns of several categories a cell."""

import numpy as np
import pandas as pd
import pytest

import eyecatch

TAGS = np.array([f"tag {n}" for n in range(30)])


def tagged(count, random):
    """Nearly every set is unique, and is good if most of its three tags are even."""
    chosen = np.array([random.choice(30, 3, replace=False) for _ in range(count)])
    return ["|".join(tags) for tags in TAGS[chosen]], (chosen % 2 == 0).sum(1) >= 2


@pytest.fixture
def table():
    tags, good = tagged(3000, np.random.default_rng(0))
    return pd.DataFrame({"tags": tags, "good": good})


@pytest.mark.parametrize("name", ["logistic", "deepfm"])
def test_new_combinations_of_known_values_are_understood(name, table, add_log):
    dataset = add_log(table, label="good", multi_valued=["tags"])
    assert dataset.summary.splits["test"].coverage["tags"].unknown == 0
    result = eyecatch.train(dataset, name)
    assert result.test.auc > 0.98
    model = eyecatch.load_model(result.run)
    cells = ["tag 0|tag 2", " tag 2 | tag 0|tag 0|", "tag 1|tag 3", "other", "more", "", "|"]
    even, respelled, odd, other, more, blank, bar = model.score(pd.DataFrame({"tags": cells}))
    assert even == pytest.approx(respelled)
    assert even > other > odd
    assert (other, blank) == pytest.approx((more, bar))
    assert model.score(pd.DataFrame({"tags": [["tag 2", "tag 0"]]})) == pytest.approx([even])


def test_taken_as_one_category_the_column_gets_a_warning_and_a_draft_knows(
    table, add_log, tmp_path
):
    dataset = add_log(table, label="good", categorical=["tags"])
    assert any("multi_valued" in warning for warning in dataset.summary.warnings)
    table.rename(columns={"good": "label"}).to_csv(path := tmp_path / "t.csv")
    assert 'multi_valued = ["tags"]' in eyecatch.draft_spec(path)


@pytest.mark.parametrize("name", ["dcn", "two-tower"])
def test_items_values_rank_new_items_on_two_ranks_and_after_an_append(name, add_log, tmp_path):
    random = np.random.default_rng(0)
    tags, good = tagged(900, random)
    items = pd.DataFrame({"item": range(900), "tags": [each.replace("|", ";") for each in tags]})
    items.to_csv(tmp_path / "items.csv", index=False)
    item = np.arange(6000) // 10 + random.integers(100, size=6000)
    log = pd.DataFrame({"user": random.integers(50, size=6000), "item": item, "time": range(6000)})
    log["clicked"] = good[item] ^ (random.random(6000) < 0.1)
    spec = {"path": str(tmp_path / "items.csv"), "multi_valued": ["tags"], "value_separator": ";"}
    ids = {role: role for role in ("user", "item", "time")}
    dataset = add_log(log[:5000], items=spec, label="clicked", **ids)
    settings = {"epochs": 4, "batch_size": 256, "precision": "fp32"}
    one, two = (eyecatch.train(dataset, name, settings=settings, ranks=n) for n in (1, 2))
    assert one.test.auc == pytest.approx(two.test.auc, abs=1e-3)
    in_no_event = pd.DataFrame({"user": 1, "item": range(700, 900)})
    scores = eyecatch.load_model(one.run).score(in_no_event)
    assert np.corrcoef(scores, good[700:])[0, 1] > 0.5

    def vocabulary(version):
        [column] = version.featurizer.multi_valued
        return column.members.rows[: column.members.offsets[len(column.counts)]].tolist()

    grown = eyecatch.append_dataset("log", log[5000:])
    assert vocabulary(grown)[: len(vocabulary(dataset))] == vocabulary(dataset)
    assert eyecatch.train(grown, warm_start=one.run).test.auc > 0.65


@pytest.mark.parametrize("label", [True, False])
def test_one_value_that_gives_the_label_away_is_refused(label, table, add_log):
    table["good"] = np.random.default_rng(1).random(len(table)) < 0.5
    table["tags"] += np.where(table["good"] == label, "|outcome", "")
    with pytest.raises(eyecatch.EyecatchError, match="alone predicts"):
        add_log(table, label="good", multi_valued=["tags"])


def test_a_row_is_in_the_slice_of_each_of_its_values(table, add_log):
    run = eyecatch.train(add_log(table, label="good", multi_valued=["tags"]), "logistic").run
    counts = table["tags"][-300:].str.split("|").explode().value_counts().to_dict()
    for rows in (None, table[-300:]):
        slices = eyecatch.evaluate(run, rows, by="tags").slices
        assert {tag: metrics.rows for tag, metrics in slices.items()} == counts
