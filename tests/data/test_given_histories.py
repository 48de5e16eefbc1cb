import numpy as np
import pandas as pd
import pytest

import eyecatch
from eyecatch import EyecatchError
from eyecatch.data import add_dataset, with_held_out


def log(shop, rows=300, **options):
    """Events whose histories have items that no row has."""
    random, events = np.random.default_rng(options.get("seed", 0)), shop.log(rows, **options)
    pasts = ([f"i{n}" for n in random.integers(60, size=random.integers(6))] for _ in events)
    return [event | {"past": "^".join(past)} for event, past in zip(events, pasts, strict=True)]


def as_decoded(events, longest=50):
    return sorted(
        (
            e["ts"],
            e["user"],
            e["item"],
            e["clicked"],
            tuple(filter(None, e["past"].split("^")))[-longest:],
        )
        for e in events
    )


def test_rows_have_their_own_histories_in_any_form_and_order(shop):
    dataset = shop.add(events := log(shop), history="past", history_length=3)
    assert sorted(shop.decode(*dataset.splits)) == as_decoded(events, 3)
    frame = pd.DataFrame(events[::-1])
    lists = [list(filter(None, past.split("^"))) for past in frame["past"]]
    frame.assign(past=lists).to_parquet(shop.folder / "lists.parquet")
    frame.assign(past=lists).to_csv(shop.folder / "printed.csv")
    frame.assign(past=[" | ".join(each) or "n/a" for each in lists]).to_csv(
        shop.folder / "piped.csv"
    )
    for path in ("lists.parquet", "printed.csv", "piped.csv"):
        spec = shop.spec(path=path, history="past", history_length=3, history_separator="|")
        assert add_dataset(spec, shop.workspace).fingerprint == dataset.fingerprint
    with pytest.raises(EyecatchError, match="history_separator"):
        add_dataset(shop.spec(path="piped.csv", history="past"), shop.workspace)


def test_an_append_keeps_stored_histories_and_replaces_the_latest(shop):
    first = shop.add(events := log(shop), history="past")
    last = {"user": "u1", "item": "i2", "ts": 999, "clicked": 1, "past": "new^i5"}
    dataset = shop.append(later := [*log(shop, 100, start=200, seed=1, users=20), events[0] | last])
    assert sorted(shop.decode(*dataset.splits)) == as_decoded(events + later)
    assert not shop.append(later).summary.new_events
    assert first.featurizer.items.rows[first.featurizer.items.ids.indices(["i59"])] > 0
    with shop.read(dataset, [{"user": "u1", "item": "i0"}], labelled=False) as new:
        assert shop.decode(new.split)[0][-1] == ("new", "i5", "i2")
    with shop.read(dataset, events[:20]) as new:
        assert sorted(shop.decode(new.split)) == as_decoded(events[:20])
    with (
        pytest.raises(EyecatchError, match='column "past"'),
        shop.read(dataset, shop.log(5), labelled=False),
    ):
        pass


@pytest.mark.parametrize(
    "keys", [{"history": "past"}, {"min_count": 4}, {"history": "past", "min_count": 9}]
)
def test_a_refits_tables_start_those_of_later_versions(shop, keys):
    refit = with_held_out(shop.add(log(shop, 150, items=60, users=40), **keys))
    # A day of one time moves the splits on by one step only.
    for day in (1, 2, 3):
        later = shop.append(log(shop, 60, items=70, users=40, times=1, start=200 * day, seed=day))
    for before, after in zip(refit.featurizer.catalogues, later.featurizer.catalogues, strict=True):
        known = np.flatnonzero(before.rows)
        assert (after.rows[known] == before.rows[known]).all()
        assert len(before.counts) < len(after.counts)


def test_a_history_that_holds_the_click_itself_is_refused(shop):
    events = [e | {"past": f"other^{e['item']}" if e["clicked"] else "other"} for e in shop.log()]
    with pytest.raises(EyecatchError, match='"past" alone predicts'):
        shop.add(events, history="past")


def test_a_log_with_no_users_is_learned_from_its_histories_and_served(shop, tmp_path):
    random = np.random.default_rng(0)
    taste, item = random.integers(2, size=4000), random.integers(20, size=4000)
    pasts = ["^".join(map(str, 2 * random.integers(30, size=3) + each)) for each in taste]
    frame = pd.DataFrame({"item": item, "past": pasts, "clicked": (item % 2 == taste).astype(int)})
    dataset = shop.add(frame.to_dict("records"), user=None, time=None, history="past")
    result = eyecatch.train(dataset, settings={"batch_size": 128, "epochs": 8})
    assert result.test.auc > 0.95
    eyecatch.export(result.run, tmp_path / "bundle")
    scores = eyecatch.predict(tmp_path / "bundle", frame[-400:])["score"].to_pylist()
    assert scores == pytest.approx(np.load(eyecatch.open_run(result.run).scores("test")), abs=1e-5)
    best = eyecatch.recommend(
        tmp_path / "bundle", history=["2", "4", "6"], allow=range(20), k=3
    ).items
    assert [int(each.id) % 2 for each in best] == [0, 0, 0]


@pytest.mark.parametrize(
    "printed", ["[1.0, 2.0]", "[1. 2.]", "[np.int64(1), np.str_('2')]", "[1, None, nan, 2]"]
)
def test_a_list_is_read_as_numpy_and_pandas_print_it(shop, printed):
    keys = {"history": "past"}
    plain, other = (
        shop.add([e | {"past": past, "item": e["item"][1:]} for e in log(shop)], name=name, **keys)
        for name, past in {"plain": "1^2", "other": printed}.items()
    )
    assert shop.decode(*other.splits) == shop.decode(*plain.splits)


def test_rows_to_score_are_told_of_histories_that_are_absent_or_unknown(shop, capsys):
    dataset = shop.add(log(shop), history="past")
    for cells, note in (({"pats": "i1"}, 'no column "past"'), ({"past": "x^y"}, "100% of the ids")):
        with shop.read(dataset, [{"user": "u1", "item": "i1"} | cells], labelled=False):
            assert note in capsys.readouterr().err
