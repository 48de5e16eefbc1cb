"""Item kNN against a dense version, and its life cycle."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import eyecatch
from eyecatch import EyecatchError, train
from eyecatch.models.item_knn.model import ItemKnn
from eyecatch.models.item_knn.settings import ItemKnnSettings

IDS = {"user": "user", "item": "item"}
RATED = {"label": "stars", "positive_from": 4, **IDS}


def dense_ratings(ratings, baseline, settings):
    rated, expected = ratings > 0, 0.0
    if settings.biases:
        above = ((ratings - baseline) * rated).sum(1) / (rated.sum(1) + settings.bias_shrinkage)
        expected = baseline + above[:, None]
    centred = (ratings - expected) * rated
    norms = np.sqrt(np.square(centred).sum(0) + settings.shrinkage) + 1e-12
    cosines = (centred.T @ centred / np.outer(norms, norms)).clip(min=0)
    np.fill_diagonal(cosines, 0)
    if settings.neighbours:
        cosines *= cosines >= np.sort(cosines, axis=1)[:, -settings.neighbours, None]
    weights = rated @ cosines.T if settings.average_over == "rated" else cosines.sum(1)
    scores = expected + centred @ cosines.T / (weights + settings.damping + 1e-12)
    return scores.clip(ratings[rated].min(), ratings.max()) if settings.biases else scores


@given(
    seed=st.integers(0, 99),
    settings=st.builds(
        ItemKnnSettings,
        neighbours=st.sampled_from([0, 1, 4]),
        shrinkage=st.sampled_from([0, 30]),
        biases=st.booleans(),
        damping=st.sampled_from([0, 0.4]),
        average_over=st.sampled_from(["rated", "all"]),
    ),
)
def test_ratings_match_a_dense_version(seed, settings):
    random = np.random.default_rng(seed)
    ratings = random.uniform(1, 5, (30, 12)) * (random.random((30, 12)) < 0.4)
    ratings[0] = ratings[:, 0] = 0
    profiles = csr_matrix(ratings.astype(np.float32))
    model = ItemKnn.fit(settings, profiles, rated=True, threads=2)
    expected = dense_ratings(ratings, model.baseline, settings)
    np.testing.assert_allclose(model.score_all(profiles), expected, atol=1e-3)
    who, items = np.indices(ratings.shape).reshape(2, -1)
    np.testing.assert_allclose(model.score(profiles, who, items), expected.ravel(), atol=1e-3)


def test_all_neighbours_of_a_large_catalogue_are_refused():
    profiles = csr_matrix((1, 100_000), dtype=np.float32)
    with pytest.raises(EyecatchError, match="at most 5,000"):
        ItemKnn.fit(ItemKnnSettings(neighbours=0), profiles, rated=False, threads=1)


@pytest.fixture
def ratings():
    """Users love the items of their own parity. Each pair occurs once."""
    pairs = np.random.default_rng(0).choice(60 * 40, 1200, replace=False)
    user, item = pairs // 40, pairs % 40
    stars = np.where(user % 2 == item % 2, 5, 1)
    return pd.DataFrame({"user": user, "item": item, "stars": stars, "time": range(1200)})


def test_it_needs_no_validation_split_and_others_say_that_they_do(ratings, add_log):
    dataset = add_log(ratings, time="time", valid_share=0, **RATED)
    result = train(dataset, "item-knn")
    assert result.valid is None
    assert result.test.rmse < 0.5
    errors = eyecatch.load_model(result.run).score(ratings[-120:]) - ratings["stars"][-120:]
    assert np.square(errors).mean() == pytest.approx(result.test.mse)
    assert eyecatch.evaluate(result.run, ratings[-120:]).overall == result.test
    with pytest.raises(EyecatchError, match="no validation split"):
        train(dataset, "din")


def test_held_out_ratings_of_given_splits_change_no_score_until_a_refit(ratings, add_log):
    ratings["part"] = np.where(ratings["time"] % 4, "train", "test")
    held_out = ratings["part"] == "test"
    flipped = ratings.assign(stars=np.where(held_out, 6 - ratings["stars"], ratings["stars"]))
    runs = [
        train(add_log(log, name=name, split="part", **RATED), "item-knn").run
        for name, log in (("plain", ratings), ("flipped", flipped))
    ]

    def scores(run):
        return eyecatch.load_model(run).score(ratings[held_out])

    np.testing.assert_array_equal(*map(scores, runs))
    assert not np.allclose(*(scores(eyecatch.refit(run).run) for run in runs), atol=0.1)


def test_a_user_whose_events_are_all_held_out_still_gets_their_own_list(ratings, add_log):
    ratings["part"] = np.where(ratings["user"] < 2, "test", "train")
    model = eyecatch.load_model(train(add_log(ratings, split="part", **RATED), "item-knn").run)
    for user in (0, 1):
        best = model.recommend(user, k=3).items
        assert [int(item.id) % 2 for item in best] == [user] * 3
        rows = pd.DataFrame({"user": user, "item": [item.id for item in best]})
        assert model.score(rows) == pytest.approx([item.score for item in best], abs=1e-5)


@pytest.mark.parametrize("length", [0, 50])
def test_rows_of_one_request_are_not_in_each_others_profiles(length, ratings, add_log):
    ratings = ratings.sort_values("user").assign(time=range(1200), page=ratings["user"])
    dataset = add_log(ratings, time="time", request="page", history_length=length, **RATED)
    assert train(dataset, "item-knn").test.rmse > 1.9


def test_ratings_beyond_the_scale_keep_their_order():
    similar = csr_matrix((3, 3), dtype=np.float32)
    model = ItemKnn(ItemKnnSettings(), similar, np.float32([5.3, 5.2, 5.6]), np.float32([1, 5]))
    [scores] = model.score_all(similar[:1])
    assert 4.999 < scores[1] < scores[0] < scores[2] <= 5


def test_lists_of_different_lengths_are_not_ranked(shop):
    runs = [train(shop, "item-knn", settings={"k": k}).run for k in (5, 5, 50)]
    assert eyecatch.compare_runs(runs[:2]).ranked_by == "valid/ndcg"
    assert eyecatch.compare_runs(runs).ranked_by is None


def test_the_last_of_a_pairs_ratings_counts(ratings, add_log):
    ratings["part"] = np.where(ratings["time"] < 1000, "train", "test")
    regretted = ratings[:300].assign(stars=3, time=lambda rows: rows["time"] - 1000)
    results = [
        train(add_log(log, name=name, time="time", split="part", **RATED), "item-knn").test
        for name, log in (("once", ratings), ("twice", pd.concat([regretted, ratings])))
    ]
    assert results[0] == results[1]


def test_clicks_find_a_users_kind_and_a_stranger_gets_the_popular(ratings, add_log):
    liked = ratings[ratings["stars"] == 5]
    result = train(add_log(liked, time="time", **IDS), "item-knn", settings={"k": 5})
    assert result.test.recall > 1.5 * result.test.popular_recall
    model, own = eyecatch.load_model(result.run), set(liked["item"][liked["user"] == 3])
    odd = {str(item) for item in range(1, 40, 2) if item not in own}
    # A sampled negative was never shown, so it is still on offer.
    assert {item.id for item in model.recommend(3, k=len(odd)).items} == odd
    stranger, counts = model.recommend("nobody", k=1), liked["item"][: round(0.8 * len(liked))]
    assert stranger.unknown.user
    assert int(stranger.items[0].id) in counts.mode().tolist()


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"settings": {"epochs": 3}}, "no epochs"),
        ({"settings": {"feedback": "ratings"}}, "has none"),
        ({"ranks": 2}, "one process"),
        ({"warm_start": "first"}, "in one go"),
    ],
)
def test_what_cannot_apply_is_said(shop, how, message):
    train(shop, "item-knn", name="first")
    with pytest.raises(EyecatchError, match=message):
        train(shop, "item-knn", **how)
    assert [run.name for run in eyecatch.list_runs()] == ["first"]
