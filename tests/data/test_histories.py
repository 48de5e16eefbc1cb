from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eyecatch.data.histories import Histories


def brute_force(log, *, longest=50, delay=0, by_page=False):
    positives = sorted((e for e in log if e["clicked"]), key=lambda e: (e["ts"], e["item"]))
    expected = []
    for row in log:
        own = [event for event in log if event["user"] == row["user"]]
        start = min(e["ts"] for e in own if e["page"] == row["page"]) if by_page else row["ts"]
        history = [
            event["item"]
            for event in positives
            if row["user"] == event["user"] != "" and event["ts"] < min(row["ts"] - delay, start)
        ]
        user = row["user"] or None
        expected.append((row["ts"], user, row["item"], row["clicked"], tuple(history[-longest:])))
    return expected


@pytest.mark.parametrize(
    ("keys", "rules"),
    [
        ({}, {}),
        ({"history_length": 3}, {"longest": 3}),
        ({"history_delay": "20s"}, {"delay": 20}),
        ({"request": "page"}, {"by_page": True}),
        ({"request": "page", "history_delay": "3s"}, {"by_page": True, "delay": 3}),
    ],
)
def test_stored_and_new_rows_see_only_strictly_earlier_positives(shop, keys, rules):
    log = shop.log(seed=len(str(keys)))
    for event in log[::17]:
        event["user"] = ""
    dataset = shop.add(log, **keys)
    expected = brute_force(log, **rules)
    assert Counter(shop.decode(dataset.train, dataset.valid, dataset.test)) == Counter(expected)
    # Every third row, backwards: a row's history must not depend on which others come with it.
    with shop.read(dataset, log[::-3]) as new:
        assert shop.decode(new.split) == expected[::-3]


def test_without_a_time_column_row_order_is_time_order(shop):
    log = [event | {"ts": place} for place, event in enumerate(shop.log(100))]
    dataset = shop.add(log, time=None)
    decoded = shop.decode(dataset.train, dataset.valid, dataset.test)
    assert [row[1:] for row in decoded] == [row[1:] for row in brute_force(log)]
    assert dataset.summary.rows == {"train": 80, "valid": 10, "test": 10}


@given(
    st.lists(st.lists(st.integers(0, 12), max_size=20), min_size=1, max_size=5),
    st.integers(-1, 14),
    st.integers(0, 8),
)
def test_a_cut_holds_the_newest_entries_before_its_time(times, before, longest):
    times = [sorted(each) for each in times]
    flat = np.array([time for each in times for time in each], np.int64)
    histories = Histories(np.cumsum([0, *map(len, times)]), flat.astype(np.int32), flat)
    users = np.arange(len(times))
    items, offsets = histories.gather(*histories.cut(users, np.full_like(users, before), longest))
    for user, each in enumerate(times):
        earlier = [time for time in each if time < before]
        assert items[offsets[user] : offsets[user + 1]].tolist() == earlier[::-1][:longest][::-1]
