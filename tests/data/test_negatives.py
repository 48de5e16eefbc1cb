from collections import Counter, defaultdict

import numpy as np
import pytest

from eyecatch import EyecatchError, draft_spec


def purchases(rows=6000, users=1500, seed=0):
    """Return positives in which items keep arriving, and the newest sell best."""
    random = np.random.default_rng(seed)
    ages = random.geometric(0.02, rows)
    return [
        {"user": f"u{random.integers(users)}", "item": f"i{time // 10 - age}", "ts": time}
        for time, age in enumerate(ages)
    ]


def all_rows(shop, dataset):
    return shop.decode(dataset.train, dataset.valid, dataset.test)


@pytest.mark.parametrize("repeats", [True, False])
def test_a_negative_existed_at_the_time_and_could_have_been_the_positive(shop, repeats):
    log = [event | {"ts": event["ts"] // 4} for event in purchases(1000, 30)]
    if not repeats:
        log = sorted({(e["user"], e["item"]): e for e in log}.values(), key=lambda e: e["ts"])
    liked, arrived = {(e["ts"], e["user"], e["item"]) for e in log}, {}
    for event in log:
        arrived.setdefault(event["item"], event["ts"])
    rows = all_rows(shop, shop.add(log, label=None, negatives=3))
    negatives = [row for row in rows if not row[3]]
    assert len(negatives) > 2.95 * len(log)
    assert all(row[:3] not in liked and arrived[row[2]] <= row[0] for row in negatives)
    assert any(item in history for _, _, item, _, history in negatives) == repeats


def test_being_in_the_history_does_not_give_the_label_away(shop):
    random = np.random.default_rng(0)
    log = [
        {"user": f"u{random.integers(100)}", "item": f"i{random.integers(100)}", "ts": time}
        for time in range(4000)
    ]
    rows = shop.decode(shop.add(log, label=None).test)
    again = [[item in history for _, _, item, y, history in rows if y == label] for label in (0, 1)]
    assert np.mean(again[1]) > 0.2
    assert np.mean(again[0]) == pytest.approx(np.mean(again[1]), abs=0.08)


def test_a_column_about_the_item_is_refused_and_one_about_the_visit_is_not(shop):
    log = [
        event | {"price": int(event["item"][1:]) + place % 3 / 10, "hour": place % 24}
        for place, event in enumerate(purchases(1000, 30))
    ]
    assert shop.add(log, label=None, numeric=["hour"]).featurizer.numeric
    with pytest.raises(EyecatchError, match='"price" describes the item'):
        shop.add(log, label=None, numeric=["hour", "price"])
    draft = draft_spec(shop.folder / "events.csv")
    assert '"price" describes the item' in draft
    assert '"hour" describes' not in draft


def test_a_negative_has_its_positives_history(shop):
    histories = defaultdict(set)
    for time, *_, history in all_rows(shop, shop.add(purchases(500, 20), label=None)):
        histories[time].add(history)
    assert {len(each) for each in histories.values()} == {1}


def test_neither_being_new_nor_being_popular_gives_the_label_away(shop):
    dataset = shop.add(purchases(), label=None)
    items, test, train = dataset.featurizer.items, dataset.test.rows, dataset.train.rows
    cold, positive = items.rows[test["item"]] == 0, test["label"] == 1
    assert cold[positive].mean() > 0.5
    assert cold[~positive].mean() == pytest.approx(cold[positive].mean(), abs=0.06)
    counts = [np.bincount(train["item"], train["label"] == label) for label in (0, 1)]
    assert np.corrcoef(*counts)[0, 1] > 0.6


def test_overlapping_splits_never_lend_their_items_to_training(shop):
    log = [event | {"part": "train"} for event in purchases(1000, 50)]
    for place in range(0, 1000, 4):
        log[place] |= {"item": f"held{place % 40}", "part": "valid" if place % 8 else "test"}
    dataset = shop.add(log, label=None, split="part")
    assert not any(item.startswith("held") for _, _, item, *_ in shop.decode(dataset.train))
    drawn = [item for _, _, item, label, _ in shop.decode(dataset.test) if not label]
    assert np.mean([item.startswith("held") for item in drawn]) > 0.7


def test_sampling_ends_for_a_user_who_liked_everything(shop):
    log = [{"user": "all", "item": f"i{item}", "ts": t} for t in range(20) for item in range(3)]
    log += [{"user": ["few", ""][t % 2], "item": "i0", "ts": t} for t in range(20)]
    dataset = shop.add(log, label=None)
    negatives = Counter(user for _, user, _, label, _ in all_rows(shop, dataset) if not label)
    assert negatives == {"few": 10, None: 10}
    assert "have no negative" in str(dataset.summary.warnings)


def test_the_test_rows_of_the_file_get_the_test_splits_negatives(shop):
    log = purchases(1000, 30)
    dataset = shop.add(log, label=None, negatives=2)
    with shop.read(dataset, log[900:], keep="item") as new:
        decoded = shop.decode(new.split)
        assert decoded == shop.decode(dataset.test)
        assert new.kept.to_pylist() == [item for _, _, item, *_ in decoded]
    with shop.read(dataset, log[900:], keep="ts") as new:
        assert new.kept.to_pylist() == [str(time) for time, *_ in decoded]
    with shop.read(dataset, log[900:], labelled=False) as new:
        assert len(new.split) == 100


def test_users_and_items_that_the_dataset_lacks_are_told_apart(shop):
    dataset = shop.add(purchases(1000, 30), label=None)
    fresh = [{"user": f"v{t}", "item": f"j{t % 50}", "ts": 2000 + t // 100} for t in range(300)]
    with shop.read(dataset, fresh) as new:
        assert len(new.split) == 600
        assert not new.split.rows["item"].any()
        assert not new.split.rows["user"].any()
    loyal = [{"user": "stranger", "item": f"i{t}", "ts": 2000} for t in range(40)]
    with shop.read(dataset, loyal) as new:
        drawn = {item for _, _, item, label, _ in shop.decode(new.split) if not label}
        assert drawn.isdisjoint(event["item"] for event in loyal)
