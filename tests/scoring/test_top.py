"""Top-K lists and their metrics."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

import eyecatch
from eyecatch import EyecatchError

IDS = {"user": "user", "item": "item", "time": "time", "label": "clicked"}


@pytest.fixture
def log():
    random = np.random.default_rng(0)
    user, item = random.integers(40, size=1500), (random.random(1500) ** 2 * 60).astype(int)
    clicked = random.random(1500) < np.where(user % 3 == item % 3, 0.9, 0.2)
    device = random.choice(["phone", "phone", "desk"], 1500)
    columns = {"user": user, "item": item, "clicked": clicked, "device": device}
    return pd.DataFrame(columns | {"time": range(1500)})


@pytest.mark.parametrize("name", ["din", "two-tower", "item-knn"])
def test_top_k_metrics_match_ranking_every_item_by_hand(name, log, add_log):
    dataset = add_log(log, categorical=["device"], **IDS)
    model = eyecatch.load_model(eyecatch.train(dataset, name).run)
    first = ~log.duplicated(["user", "item"])
    clicks, items = log[first & log["clicked"] & (log["time"] >= 1350)], np.unique(log["item"])
    pairs = clicks.drop(columns="item").merge(pd.DataFrame({"item": items}), how="cross")
    scores = model.score(pairs).reshape(len(clicks), -1)
    for row, click in zip(scores, clicks.itertuples(), strict=True):
        earlier = log[(log["user"] == click.user) & (log["time"] < click.time)]
        row[np.isin(items, earlier["item"])] = -1e9
    wanted = items == clicks["item"].to_numpy()[:, None]

    evaluation = model.evaluate(log[1350:], k=5, by="device")
    assert evaluation.overall == model.evaluate(k=5).overall
    assert evaluation.overall.queries == len(clicks)
    assert evaluation.overall.ndcg == pytest.approx(ndcg_score(wanted, scores, k=5))
    hits = (scores > scores[wanted][:, None]).sum(1) < 5
    assert evaluation.overall.recall == pytest.approx(hits.mean())
    assert evaluation.slices["desk"].recall == pytest.approx(
        hits[clicks["device"] == "desk"].mean()
    )


def test_a_list_ends_where_the_unseen_items_do_and_context_is_checked(log, add_log):
    run = eyecatch.train(add_log(log, categorical=["device"], **IDS), "din").run
    found = eyecatch.recommend(run, 7, k=1000)
    unseen = set(log["item"]) - set(log["item"][log["user"] == 7])
    assert sorted(int(item.id) for item in found.items) == sorted(unseen)
    assert found.assumed == {"device": "phone"}
    assert eyecatch.recommend(run, " 7", k=1000, context={"device": "desk"}).items != found.items
    with pytest.raises(EyecatchError, match='Did you mean "device"'):
        eyecatch.recommend(run, 7, context={"devise": "desk"})
    with pytest.raises(EyecatchError, match="k is 0"):
        eyecatch.recommend(run, 7, k=0)
