import shutil

import numpy as np
import pytest

from eyecatch.data import Featurizer, NumericColumn, add_dataset
from eyecatch.data.vocabulary import MISSING
from eyecatch.errors import EyecatchError

ITEMS = {"path": "items.csv", "categorical": ["brand"], "numeric": ["price"]}


def test_ids_are_kept_exactly(shop):
    ids = ["007", "7", "1e5", "100000", "NA", "9007199254740993", "9007199254740992", "ü"]
    log = [event | {"item": ids[place % 8]} for place, event in enumerate(shop.log())]
    vocabulary = shop.add(log).featurizer.items.ids
    indices = vocabulary.indices([*ids, "other"])
    assert sorted(indices) == list(range(9))
    assert vocabulary.lookup(indices) == [*ids, None]


def test_only_training_rows_are_fitted_on(shop):
    log = shop.log(times=10**6)
    late = {"user": "newcomer", "item": "arrival", "device": "watch", "price": 10**9}
    keys = {"categorical": ["device"], "numeric": ["price"]}
    before = shop.add(log, **keys).featurizer
    dataset = shop.add(log[:320] + [event | late for event in log[320:]], **keys)
    featurizer, items = dataset.featurizer, dataset.featurizer.items
    assert featurizer.numeric == before.numeric
    assert items.rows[items.ids.indices(["arrival"])] == 0
    assert sorted(items.rows[items.rows > 0]) == list(range(1, len(items.counts)))
    assert items.counts[items.rows[items.ids.indices(["i3"])]] == sum(
        event["item"] == "i3" for event in log[:320]
    )
    [device] = featurizer.categorical
    devices = [event["device"] for event in log[:320]]
    assert device.counts.tolist() == [0, *map(devices.count, ["", "desk", "phone"])]
    assert not next(iter(dataset.test.batches(9))).categorical.any()
    test = dataset.summary.splits["test"]
    assert (test.cold_rows, test.cold_items) == (40, 1)
    assert {name: each.unknown for name, each in test.coverage.items()} == {
        "user": 1,
        "item": 1,
        "device": 1,
        "price": 0,
    }


def test_a_held_out_click_never_reaches_training(shop):
    log = [event | {"part": "train"} for event in shop.log()]
    log[0] |= {"item": "held", "clicked": 1, "part": "valid"}
    log[-1] |= {"item": "last", "clicked": 1, "part": "test"}
    dataset = shop.add(log, split="part", history_length=500)
    items = dataset.featurizer.items
    assert not items.rows[items.ids.indices(["held", "last"])].any()
    assert not any("held" in history for *_, history in shop.decode(dataset.train))
    with shop.read(dataset, [log[-1] | {"ts": 999}]) as new:
        assert "last" in shop.decode(new.split)[0][-1]
    assert "valid split starts before the train split ends" in str(dataset.summary.warnings)


def test_attributes_are_joined_after_the_events_own_columns(shop):
    log = shop.log()
    brands = {f"i{i}": f"b{i % 4}" for i in range(25)} | {"unsold": "rare"}
    shop.write("items.csv", [{"item": i, "brand": b, "price": len(i)} for i, b in brands.items()])
    shop.write("users.csv", [{"id": f"u{u}", "age": 20 + u} for u in range(12)])
    users = {"path": "users.csv", "id": "id", "numeric": ["age"]}
    dataset = shop.add(log, categorical=["device"], numeric=["price"], items=ITEMS, users=users)
    featurizer, summary = dataset.featurizer, dataset.summary
    assert [column.name for column in featurizer.categorical] == ["device", "brand"]
    assert [column.name for column in featurizer.numeric] == ["price", "age", "item.price"]
    assert (summary.items, summary.item_table.matched, summary.item_table.total) == (31, 25, 30)

    [batch] = dataset.train.batches(1000)
    ids, brand = featurizer.items.ids, featurizer.categorical[1]
    expected = [brands.get(item) for item in ids.lookup(batch.item)]
    assert brand.values.lookup(batch.categorical[:, 1]) == expected
    assert np.array_equal(brand.counts, np.bincount(batch.categorical[:, 1]))
    assert batch.missing[:, 2].tolist() == [each is None for each in expected]
    assert not batch.numeric[batch.missing].any()
    ages = np.array([20.0 + int(user[1:]) for user in featurizer.users.ids.lookup(batch.user)])
    assert np.array_equal(batch.numeric[:, 1], featurizer.numeric[1].scale(ages))
    assert featurizer.items.categorical[ids.indices(["unsold"])] == 0
    missing = summary.splits["train"].coverage["brand"].missing
    assert missing == pytest.approx(expected.count(None) / len(batch))


def test_a_repeated_item_is_an_error_only_if_its_rows_differ(shop):
    rows = [{"item": item, "brand": "b", "price": 1} for item in ("i1", "i2", "i1")]
    shop.write("items.csv", rows)
    assert shop.add(shop.log(), items=ITEMS).summary.item_table.matched == 2
    shop.write("items.csv", [*rows, rows[1] | {"price": ""}])
    with pytest.raises(EyecatchError, match=r'line 5: the item "i2" is already at .*line 3'):
        shop.add(shop.log(), items=ITEMS)


def test_a_join_that_matches_nothing_shows_an_id_from_each_side(shop):
    shop.write("items.csv", [{"item": "0i0", "brand": "b", "price": 1}])
    with pytest.raises(EyecatchError, match=r'events.csv has .*"i0", and items.csv has .*"0i0"'):
        shop.add(shop.log(), items=ITEMS)


def test_a_saved_featurizer_works_without_its_dataset(shop, tmp_path):
    shop.write("items.csv", [{"item": f"i{i}", "brand": i % 3, "price": i} for i in range(30)])
    dataset = shop.add(shop.log(), categorical=["device"], items=ITEMS, negative_rate=0.1)
    rows = np.array(dataset.test.rows)
    expected = dataset.featurizer.features(rows)
    dataset.featurizer.save(tmp_path / "saved")
    shutil.rmtree(shop.workspace.root)
    saved = Featurizer.open(tmp_path / "saved")
    np.testing.assert_equal(saved.features(rows), expected)
    assert saved.items.ids.lookup([1]) == ["i0"]
    assert (saved.history_length, saved.negative_rate) == (50, 0.1)


def test_an_outlier_does_not_flatten_the_other_values():
    values = np.r_[np.random.default_rng(0).poisson(5, 1000), 1e300, -1e300]
    scaled = NumericColumn.fit("count", values, 1e300).scale(values)
    assert 0.5 < scaled[:1000].std() < 1.5
    assert np.abs(scaled).max() <= 8


def test_a_mostly_zero_column_keeps_its_differences():
    values = np.r_[np.zeros(1000), 1e-4, 2e-4, 1.0]
    assert (np.diff(NumericColumn.fit("rare", values, 0.5).scale(values)[-4:]) > 0.3).all()


def test_constant_and_empty_columns_are_harmless_and_reported(shop):
    log = [event | {"flat": -3, "void": "", "none": "", "wild": "inf"} for event in shop.log()]
    log[-1] |= {"flat": 1e12, "void": 4}
    shop.write("events.csv", log)
    spec = shop.spec(numeric=["flat", "void", "wild"], categorical=["none"])
    dataset = add_dataset(spec, shop.workspace)
    [batch] = dataset.test.batches(1000)
    assert not batch.numeric.any()
    assert batch.missing.sum(0).tolist() == [0, len(batch) - 1, len(batch)]
    assert sum("constant or empty" in warning for warning in dataset.summary.warnings) == 4


def test_a_wide_tables_last_columns_are_encoded_as_its_first(shop):
    names, events = [f"x{n}" for n in range(110)], shop.log()
    for at, event in enumerate(events):
        event |= dict.fromkeys(names, f"é'{at * 7 % 300}" if at % 5 else "") | {"none": ""}
    dataset = shop.add(events, categorical=[*names, "none"])
    for split in dataset.splits:
        codes = split.rows["categorical"]
        assert (codes[:, :-1] == codes[:, :1]).all()
        assert (set(codes[:, -1]), len(set(codes[:, 0])) > 2) == ({MISSING}, True)
    with shop.read(dataset, [events[1] | {"x0": "new", "x108": "new"}]) as new:
        [codes] = new.split.rows["categorical"]
        assert codes[0] == codes[108] != codes[1] == codes[109]
