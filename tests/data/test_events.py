import random

import numpy as np
import pytest

from eyecatch.data import add_dataset
from eyecatch.errors import EyecatchError


@pytest.mark.parametrize("times", [3, 4, 9, 150])
def test_no_timestamp_is_on_both_sides_of_a_split(shop, times):
    dataset = shop.add(shop.log(times=times))
    train, valid, test = (s.rows["time"] for s in (dataset.train, dataset.valid, dataset.test))
    assert train.max() < valid.min() <= valid.max() < test.min()
    assert len(train) + len(valid) + len(test) == 400


def test_the_shares_of_the_splits_can_be_set(shop):
    dataset = shop.add(shop.log(times=10**7), valid_share=0.25, test_share=0.05)
    assert dataset.summary.rows == {"train": 280, "valid": 100, "test": 20}


@pytest.mark.parametrize("label", ["clicked", None])
def test_an_unsorted_file_gives_the_same_dataset(shop, label):
    log = shop.log(users=3, items=40, times=20)
    keys = {"categorical": ["device"], "numeric": ["price"], "request": "page", "label": label}
    shop.add(log, **keys)
    random.Random(0).shuffle(log)
    assert shop.add(log, **keys).version == 1


def test_splits_come_from_a_column_or_from_files(shop):
    log = shop.log(100)
    parts = {"train": log[:50], "valid": log[50:70], "test": log[70:]}
    marked = [event | {"part": name} for name, events in parts.items() for event in events]
    by_column = shop.add(marked, split="part")
    paths = {name: shop.write(f"{name}.csv", events).name for name, events in parts.items()}
    by_files = add_dataset(shop.spec(path=paths), shop.workspace)
    assert by_files.summary.rows == {"train": 50, "valid": 20, "test": 30}
    for name in parts:
        assert shop.decode(getattr(by_files, name)) == shop.decode(getattr(by_column, name))
    untimed = add_dataset(shop.spec(path=paths, time=None), shop.workspace)
    assert untimed.train.rows["time"].max() < untimed.valid.rows["time"].min()


def test_ratings_become_labels_and_are_kept(shop):
    log = [event | {"clicked": 1 + place % 9 / 2} for place, event in enumerate(shop.log())]
    rows = shop.add(log, positive_from=3.5).train.rows
    assert set(rows["rating"]) == set(np.arange(1, 5.5, 0.5))
    assert np.array_equal(rows["label"], rows["rating"] >= 3.5)


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ({"ts": 5}, {}, 'events.csv has fewer than three distinct times in "ts"'),
        ({"part": "train"}, {"split": "part"}, 'no row has "test" in column "part"'),
        ({"clicked": 1}, {}, "training rows are positive.\n.*remove label"),
        ({"clicked": 0}, {}, "training rows are negative"),
        ({"clicked": 3}, {"positive_from": 4}, "negative.\nSet positive_from"),
        ({"item": ""}, {}, 'events.csv, line 2: column "item" is blank'),
        ({"item": "one"}, {"label": None}, "no negative can be sampled"),
    ],
)
def test_unusable_events_are_refused_and_leave_nothing(shop, change, keys, message):
    with pytest.raises(EyecatchError, match=message):
        shop.add([event | change for event in shop.log()], **keys)
    assert not any(shop.workspace.root.rglob("*.*"))


def test_column_names_never_reach_sql(shop):
    names = {"user": 'u"); DROP', "item": "select", "device": "c0'", "price": "row"}
    log = [{names.get(key, key): cell for key, cell in event.items()} for event in shop.log()]
    keys = {"categorical": [names["device"]], "numeric": [names["price"]]}
    dataset = shop.add(log, user=names["user"], item=names["item"], **keys)
    assert set(dataset.summary.feature_auc) == set(names.values())


def test_one_export_under_two_names_is_refused(shop):
    for name in ("day1.csv", "day2.csv"):
        shop.write(name, shop.log(50))
    with pytest.raises(EyecatchError, match=r"day1\.csv and .*day2\.csv are the same"):
        shop.add(shop.log(), path="day?.csv")


def test_an_order_that_is_not_time_never_shapes_histories(shop):
    log = sorted(shop.log(2000, users=50), key=lambda event: (event["user"], -event["clicked"]))
    with pytest.raises(EyecatchError, match="sorted by label"):
        shop.add(log, time=None)
    parts = ["train", "train", "valid", "test"]
    log = [event | {"part": parts[place % 4]} for place, event in enumerate(log)]
    dataset = shop.add(log, time=None, split="part")
    assert dataset.featurizer.history_length == 0
    assert "no histories" in str(dataset.summary.warnings)
