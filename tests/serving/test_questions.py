"""Filters, two stages, all users' lists, similar items and explanations."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import eyecatch
from eyecatch import EyecatchError


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ({"brand": "acme"}, "brand == 'acme'"),
        ({"brand": ["acme", "cora"], "stock": {"min": 1}}, "brand != 'brio' and stock >= 1"),
        ({"tags": "sale"}, "tags.str.contains('sale')"),
        ({"price": {"min": 20, "max": "40"}}, "20 <= price <= 40"),
        ({"stock": 2.0}, "stock == 2"),
        ({"brand": "nobody"}, "brand == 'nobody'"),
    ],
)
def test_filters_apply_before_the_top_k(where, query, store):
    model, items = store.model("two-tower"), store.items.astype({"price": float})
    ranked = [item.id for item in model.recommend(store.user, k=10_000).items]
    allow, deny = ranked[2:200], ranked[3:20]
    passing = set(items.query(query)["product"]) & set(allow) - set(deny)
    found = model.recommend(store.user, k=7, allow=allow, deny=deny, where=where).items
    assert [item.id for item in found] == [id for id in ranked if id in passing][:7]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"brnd": "x"}, 'mean "brand"'),
        ({"brand": {"min": 1}}, "no min"),
        ({"price": "x"}, "numeric"),
    ],
)
def test_a_bad_filter_is_named(where, message, store):
    with pytest.raises(EyecatchError, match=message):
        store.model("din").recommend(store.user, where=where)


def test_a_ranker_orders_what_a_recall_model_proposes(store):
    ranker, recall = store.model("dicm"), store.model("item-knn")
    how = {"where": {"brand": "brio"}, "context": store.context}
    proposed = [item.id for item in recall.recommend(store.user, k=20, **how).items]
    order = np.argsort(-ranker.score(store.rows(proposed)))
    found = ranker.recommend(store.user, k=5, recall=recall, candidates=20, **how).items
    assert [item.id for item in found] == [proposed[place] for place in order[:5]]
    assert found != ranker.recommend(store.user, k=5, **how).items


@pytest.mark.parametrize(("name", "recall"), [("two-tower", None), ("din", "two-tower")])
def test_every_users_list_is_the_one_that_they_get_alone(name, recall, store, tmp_path):
    model = store.model(name)
    how = {"k": 3, "recall": recall and store.model(recall), "candidates": 9, "where": {"stock": 1}}
    out = tmp_path / "lists.csv"
    assert model.recommend_all(out, **how).rows == 3 * 400
    lists = pd.read_csv(out, dtype={"user": str, "item": str}).groupby("user")
    for user in store.clicks["shopper"][:5]:
        own, expected = lists.get_group(user), model.recommend(user, **how).items
        assert own["rank"].tolist() == [1, 2, 3]
        assert own["item"].tolist() == [item.id for item in expected]
        assert own["score"].tolist() == pytest.approx([item.score for item in expected], abs=1e-5)


@pytest.mark.parametrize("name", ["dicm", "two-tower", "item-knn"])
def test_a_given_history_counts_as_the_users_own_would(name, store):
    model, items = store.model(name), store.items["product"].tolist()
    own = store.clicks.query("shopper == @store.user and clicked == '1'").sort_values("time")
    stored = model.score_items(store.user, items).scores
    given = model.score_items(store.user, items, history=own["product"].tolist()).scores
    assert given == pytest.approx(stored, abs=1e-6)
    assert model.score_items(store.user, items, history=[]).scores != pytest.approx(
        stored, abs=1e-4
    )


@pytest.mark.parametrize("name", ["dicm", "item-knn"])
def test_an_explanation_says_what_leaving_each_item_out_does(name, store):
    model, (item, *history) = store.model(name), store.clicks["product"].unique()[:6]
    found = model.explain(None, item, history=history)
    assert {reason.id for reason in found.reasons} == set(history)
    for reason in found.reasons:
        rest = [each for each in history if each != reason.id]
        [without] = model.score_items(None, [item], history=rest).scores
        assert found.score - reason.effect == pytest.approx(without, abs=1e-6)
    shares = [reason.attention for reason in found.reasons]
    if name == "dicm":
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1, abs=1e-5)
        assert "image by content" in found.reasons[0].layers


def test_shuffling_what_decides_clicks_costs_most(shop):
    result = eyecatch.train(shop, "dicm")
    found = eyecatch.importance(result.run)
    falls = {each.feature: each.fall for each in found.features}
    assert found.value == pytest.approx(result.test.auc)
    assert set(list(falls)[:2]) == {"(image)", "(history)"}
    assert falls["(image)"] > 0.1 > abs(falls["device"])
    assert set(falls) == {"(image)", "(history)", "shopper", "product", "device", "price"}


def test_a_recall_models_importance_is_in_ndcg(store):
    found = store.model("two-tower").importance()
    assert found.metric == "ndcg"
    assert max(each.fall for each in found.features) > 0


def test_the_commands_take_a_bundle_with_no_workspace(store, tmp_path):
    def run(*words, status=0):
        command = [sys.executable, "-m", "eyecatch", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return done.stdout

    exported = run("export", store.run("dicm"), "bundle", "--workspace", store.home)
    assert "days old" in exported
    assert f"eyecatch refit {store.run('dicm')}" in exported
    photo = next(store.photos.rglob("*.*"))
    shutil.copy(photo, tmp_path / "twin.png")
    run("add-items", "bundle", "--images", "twin.png")
    assert json.loads(run("similar", "bundle", photo.stem, "--json"))["items"][0]["score"] > 0.5
    (tmp_path / "ids.txt").write_bytes("\ufefftwin\r\n".encode())
    words = ["recommend", "bundle", "--user", store.user, "--allow", "@ids.txt", "--json"]
    assert [item["id"] for item in json.loads(run(*words))["items"]] == ["twin"]
    assert json.loads(run(*words, "--where", "price<=1000"))["items"] == []
    assert "attention" in run("explain", "bundle", "--user", store.user, "--item", "twin")
    assert not (tmp_path / "workspace").exists()
