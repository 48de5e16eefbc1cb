import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from eyecatch.errors import EyecatchError


@pytest.fixture
def log(shop):
    return shop.log(times=10**7)


@pytest.fixture
def dataset(shop, log):
    rows = [{"item": f"i{i}", "brand": f"b{i % 3}", "shelf": f"s{i}"} for i in range(30)]
    shop.write("items.csv", rows)
    items = {"path": "items.csv", "categorical": ["brand"]}
    return shop.add(log, categorical=["device"], numeric=["price"], items=items)


@pytest.mark.parametrize("frame", [None, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_the_test_rows_get_exactly_the_test_splits_features(shop, log, dataset, frame, tmp_path):
    source = frame(log[360:]) if frame else shop.write("test.csv", log[360:])
    with dataset.read(source, labelled=True, scratch=tmp_path / "scratch") as new:
        assert new.split.rows.tobytes() == dataset.test.rows.tobytes()
        assert new.coverage == dataset.summary.splits["test"].coverage
        assert new.original().read_all()["item"].to_pylist() == [e["item"] for e in log[360:]]
    assert list((tmp_path / "scratch").iterdir()) == []


def test_labels_are_not_read_when_scoring(shop, log, dataset):
    spoiled = [event | {"clicked": "maybe"} for event in log]
    without = [{key: cell for key, cell in event.items() if key != "clicked"} for event in log]
    for rows in (spoiled, without):
        with shop.read(dataset, rows, labelled=False) as new:
            assert not new.split.rows["label"].any()
        with pytest.raises(EyecatchError, match="clicked"), shop.read(dataset, rows):
            pass


@pytest.mark.parametrize("time", [{}, {"ts": ""}])
def test_a_row_with_no_time_gets_the_latest_history(shop, log, dataset, time):
    row = {"user": "u1", "item": "i1", "device": "", "price": ""} | time
    with shop.read(dataset, [row], labelled=False) as new:
        [(*_, history)] = shop.decode(new.split)
    assert list(history) == [e["item"] for e in log if e["user"] == "u1" and e["clicked"]]


def test_what_the_dataset_lacks_is_unknown_and_counted(shop, log, dataset):
    changes = [{"user": "who"}, {"user": ""}, {"item": "what", "device": "watch"}, {"price": ""}]
    rows = [log[-1] | {"device": "desk"} | change for change in changes]
    with shop.read(dataset, rows) as new:
        [batch] = new.split.batches(4)
        shares = {name: (each.unknown, each.missing) for name, each in new.coverage.items()}
    assert (batch.user == 0).tolist() == (batch.offsets.diff() == 0).tolist() == [1, 1, 0, 0]
    assert (batch.item == 0).tolist() == [0, 0, 1, 0]
    assert shares == {
        "user": (0.25, 0.25),
        "item": (0.25, 0),
        "device": (0.25, 0),
        "brand": (0, 0.25),
        "price": (0, 0.25),
    }


def test_any_column_of_the_input_or_a_side_table_can_be_kept(shop, log, dataset):
    rows = [*log[:9], log[9] | {"item": "what"}]
    with shop.read(dataset, rows, keep="page") as new:
        assert new.kept.to_pylist() == [event["page"] for event in rows]
    for keep in ("shelf", "item.shelf"):
        with shop.read(dataset, rows, keep=keep) as new:
            assert new.kept.to_pylist() == [f"s{e['item'][1:]}" for e in log[:9]] + [None]
    with pytest.raises(EyecatchError, match='mean "shelf"'), shop.read(dataset, rows, keep="shelv"):
        pass


def test_a_missing_feature_column_is_an_error(shop, dataset):
    rows = [{"user": "u1", "item": "i1", "device": "desk"}]
    with pytest.raises(EyecatchError, match='no column "price"'):  # noqa: SIM117
        with shop.read(dataset, rows, labelled=False):
            pass


def test_a_long_input_keeps_its_order(dataset, tmp_path):
    items = np.random.default_rng(0).integers(30, size=300_000)
    ids = np.array([f"i{i}" for i in range(30)])
    frame = pl.DataFrame({"item": ids[items]}).with_columns(user=pl.lit("u1"), device=0, price=1)
    with dataset.read(frame, labelled=False, scratch=tmp_path) as new:
        indices = dataset.featurizer.items.ids.indices(ids.tolist())
        assert np.array_equal(new.split.rows["item"], indices[items])


def test_labelled_rows_need_their_times(shop, log, dataset):
    untimed = [{key: cell for key, cell in event.items() if key != "ts"} for event in log]
    with pytest.raises(EyecatchError, match='no column "ts"'), shop.read(dataset, untimed):
        pass
    with shop.read(dataset, untimed, labelled=False) as new:
        assert new.untimed == len(log)


def test_new_rows_are_read_as_the_datasets_own_files_settled(shop):
    log = [
        event | {"ts": f"{1 + place % 28:02}/04/2026", "price": f"{place % 9},{place % 2 or 250}"}
        for place, event in enumerate(shop.log())
    ]
    dataset = shop.add(log, numeric=["price"])
    assert (log[2]["ts"], log[2]["price"]) == ("03/04/2026", "2,250")
    with shop.read(dataset, log) as whole, shop.read(dataset, log[2:3]) as alone:
        assert alone.split.rows[0] == whole.split.rows[2]
