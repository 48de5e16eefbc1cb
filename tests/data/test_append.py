from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import eyecatch
from eyecatch.data import add_dataset
from eyecatch.errors import EyecatchError

FEATURES = {"categorical": ["device"], "numeric": ["price"]}
ITEMS = {"path": "items.csv", "categorical": ["brand"], "numeric": ["weight"]}
NAMES = (f"log-{number}" for number in count())


def times(split):
    return set((split.rows["time"] // 10**6).tolist())


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 999),
    cuts=st.sets(st.integers(40, 119), min_size=1, max_size=3),
    keys=st.sampled_from([{}, {"request": "page"}, {"history_delay": "2s", "history_length": 4}]),
)
def test_append_after_append_gives_the_rows_of_one_add(shop, seed, cuts, keys):
    # Cuts fall within timestamps, and ids keep arriving that sort before the earlier ones.
    log = shop.log(120, users=5, items=60, times=14, seed=seed)
    log[-5]["user"] = ""
    name, keys = next(NAMES), keys | FEATURES
    dataset = shop.add(log[: min(cuts)], name=name, **keys)
    for start, stop in pairwise([*sorted(cuts), len(log)]):
        earlier, dataset = shop.decode(*dataset.splits), shop.append(log[start:stop], name)
        assert shop.decode(*dataset.splits)[:start] == earlier
        assert all(max(times(a)) < min(times(b)) for a, b in pairwise(dataset.splits))
    whole = shop.add(log, name="whole", **keys)
    assert Counter(shop.decode(*dataset.splits)) == Counter(shop.decode(*whole.splits))


def test_tables_keep_their_rows_and_are_counted_anew(shop):
    log = shop.log(times=10**6)
    log[-1] |= {"item": "held", "device": "a watch"}
    first = shop.add(log, **FEATURES)
    day = [event | {"price": 1e6} for event in shop.log(100, items=40, times=10**6, start=10**6)]
    day[0] |= {"item": "a", "device": "a car"}
    day[-1] |= {"item": "cold", "device": "a fridge"}
    second = shop.append(day)
    assert (second.ref, second.summary.rows) == ("shop@2", {"train": 480, "valid": 10, "test": 10})
    old, new = first.featurizer.items, second.featurizer.items
    assert new.ids.lookup(range(old.size)) == old.ids.lookup(range(old.size))
    assert np.array_equal(new.rows[: old.size][old.rows > 0], old.rows[old.rows > 0])
    assert (new.rows[new.ids.indices(["held", "a", "cold"])] > 0).tolist() == [True, True, False]
    assert second.featurizer.numeric == first.featurizer.numeric

    trained, [device] = log + day[:80], second.featurizer.categorical
    [batch], [test] = second.train.batches(999, shuffle=False), second.test.batches(99)
    assert device.values.lookup(batch.categorical[:, 0]) == [e["device"] or None for e in trained]
    assert device.values.lookup(range(2, len(device.counts))) == [
        "desk",
        "phone",
        "a watch",
        "a car",
    ]
    assert np.array_equal(device.counts, np.bincount(batch.categorical[:, 0]))
    assert np.array_equal(new.counts, np.bincount(new.rows[batch.item]))
    assert test.categorical[-1] == 0
    assert second.summary.splits["test"].coverage["device"].unknown == 0.1


def test_new_rows_of_a_side_table_replace_old_ones_and_the_others_stay(shop):
    rows = [{"item": f"i{i}", "brand": "old", "weight": i, "Shelf": "top"} for i in range(30)]
    shop.write("items.csv", rows)
    shop.add(shop.log(), items=ITEMS)
    changed = [
        {"shelf": "low", "weight": "", "colour": "red", "brand": "new", "item": item}
        for item in ("i1", "unsold")
    ]
    dataset = shop.append(shop.log(items=31, start=200), items=changed)
    assert '1 of the 2 new items have no attributes, such as "i30"' in str(dataset.summary.warnings)
    dataset = shop.append(shop.log(start=400))
    assert (dataset.summary.item_table.matched, dataset.summary.item_table.total) == (30, 31)
    asked = [shop.log(1)[0] | {"item": item} for item in ("i1", "i2", "unsold", "i30")]
    with shop.read(dataset, asked, keep="Shelf") as new:
        [batch], [brand] = new.split.batches(9), dataset.featurizer.categorical
        assert brand.values.lookup(batch.categorical[:, 0]) == ["new", "old", "new", None]
        assert batch.missing[:, 0].tolist() == [True, False, True, True]
        assert new.kept.to_pylist() == ["low", "top", "low", None]


def test_a_day_may_bring_no_new_products(shop):
    shop.write("items.csv", [{"item": "i1", "brand": "old", "weight": 1}])
    shop.add(shop.log(), items=ITEMS)
    (items := shop.folder / "none.csv").write_text("item,brand,weight\n")
    dataset = eyecatch.append_dataset("shop", pd.DataFrame(shop.log(start=200)), items=items)
    assert (dataset.version, dataset.summary.item_table.matched) == (2, 1)


def test_a_split_column_counts_if_it_holds_out_both_splits(shop):
    def marked(log, *parts):
        return [event | {"part": parts[place % len(parts)]} for place, event in enumerate(log)]

    shop.add(marked(shop.log(300), "train", "valid", "test"), split="part", history_length=500)
    day = marked(shop.log(90, start=200), "valid", "train", "test")
    day[0] |= {"item": "held", "clicked": 1}
    dataset = shop.append(day)
    assert dataset.summary.rows == {"train": 330, "valid": 30, "test": 30}
    assert not any("held" in history for *_, history in shop.decode(dataset.train))
    dataset = shop.append(marked(shop.log(100, times=10**5, start=400), "train", "test"))
    assert dataset.summary.rows == {"train": 470, "valid": 10, "test": 10}
    assert "day.csv was split by time" in str(dataset.summary.warnings)
    assert "split by time." not in str(shop.append(shop.log(start=10**6)).summary.warnings)


def test_too_few_times_roll_the_splits(shop):
    def day(*days):
        return [event for day in days for event in shop.log(20, times=1, start=day, seed=day)]

    shop.add(day(1, 2, 3))
    late = [event | {"user": "late"} for event in day(6)]
    for rows, valid, test in ((day(4), {3}, {4}), (day(5, 6), {5}, {6}), (late, {5}, {6})):
        dataset = shop.append(rows)
        assert (times(dataset.valid), times(dataset.test)) == (valid, test)
    assert dataset.summary.rows == {"train": 80, "valid": 20, "test": 40}


@pytest.mark.parametrize("keys", [{}, {"label": None}, {"time": None}])
def test_a_repeat_changes_nothing_and_an_overlap_is_refused(shop, keys):
    log = shop.log(users=200)
    shop.add(log[:200], **FEATURES | keys)
    shop.append(log[200:300])
    newest = shop.append(log[300:350])
    backwards = log[:350] if "time" in keys else log[349::-1]
    for repeat in (log[:200], log[200:300], log[300:350], backwards):
        again = shop.append(repeat)
        assert (again.fingerprint, again.summary.new_events) == (newest.fingerprint, 0)
    with pytest.raises(EyecatchError, match=r"has 3 of its 53 events.*line 2, but not.*line 5"):
        shop.append(log[347:])
    with pytest.raises(EyecatchError, match="has 350 of its 400 events"):
        shop.append(log)
    assert shop.append(log[350:]).ref == "shop@4"


def test_equal_events_are_matched_one_to_one_and_early_ones_are_refused(shop):
    log = shop.log()
    shop.add(log, **FEATURES)
    with pytest.raises(EyecatchError, match="has 1 of its 2 events"):
        shop.append([log[-1], log[-1]])
    with pytest.raises(EyecatchError, match=r"line 3: this event is from 7, .* goes up to 149"):
        shop.append([log[-1] | {"ts": 200}, log[-1] | {"ts": 7}])
    assert shop.append([log[-1] | {"device": "watch"}]).summary.new_events == 1


def test_without_times_order_goes_on_and_a_common_row_is_no_overlap(shop):
    log = shop.log(300, users=2, items=2)
    log[200] = log[199]
    shop.add(log[:200], time=None)
    dataset, whole = shop.append(log[200:]), shop.add(log, name="whole", time=None)
    assert shop.decode(*dataset.splits) == shop.decode(*whole.splits)


def test_what_cannot_be_appended_is_refused(shop):
    shop.add(shop.log())
    shop.append(shop.log(start=200))
    for message, keys in {
        "that is shop@2": {"name": "shop@1"},
        "no table of items": {"items": [{"item": "i1"}]},
        "no table of users": {"users": [{"user": "u1"}]},
        "no images": {"images": "photos"},
    }.items():
        with pytest.raises(EyecatchError, match=message):
            shop.append(shop.log(start=400), **keys)


def test_appends_at_the_same_moment_lose_no_events(shop):
    shop.add(shop.log())
    days = [[event | {"user": user} for event in shop.log(9, times=1, start=200)] for user in "abb"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda day: eyecatch.append_dataset("shop", pd.DataFrame(day)), days))
    newest = eyecatch.open_dataset("shop")
    assert (newest.version, sum(newest.summary.rows.values())) == (3, 418)


def test_real_purchases_can_be_appended_day_by_day(shop, real_data):
    purchases = pd.read_parquet(real_data / "hm" / "purchases.parquet")
    days = [day for _, day in purchases.groupby("t_dat")]
    pd.concat(days[:4]).to_parquet(shop.folder / "start.parquet")
    roles = {"user": "customer_id", "item": "article_id", "time": "t_dat", "label": None}
    add_dataset(shop.spec(path="start.parquet", **roles), shop.workspace)
    for yesterday, today in pairwise(days[3:]):
        dataset = eyecatch.append_dataset("shop", today)
        assert dataset.summary.rows["valid"] == 2 * len(yesterday)
        assert dataset.summary.rows["test"] == 2 * len(today)
    assert not eyecatch.append_dataset("shop", days[1][::-1]).summary.new_events
    with dataset.read(today, labelled=True, scratch=shop.folder) as new:
        assert Counter(shop.decode(new.split)) == Counter(shop.decode(dataset.test))
