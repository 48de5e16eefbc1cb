"""Ids that lost their leading zeros, that are spelled in two Unicode forms, or that are rare."""

from collections import Counter
from unicodedata import normalize

import pytest

import eyecatch
from eyecatch import EyecatchError

ITEMS = [{"item": f"{n:03}", "brand": "ab"[n % 2]} for n in range(85, 115)]
TABLE = {"path": "items.csv", "categorical": ["brand"]}


def log(shop, width=0, **options):
    return [e | {"item": str(85 + int(e["item"][1:])).zfill(width)} for e in shop.log(**options)]


def test_zeros_that_only_some_ids_lost_are_diagnosed_and_a_key_joins_them(shop):
    shop.write("items.csv", ITEMS)
    with pytest.raises(EyecatchError, match=r'(?s)"85" where items.csv has "085".*item_digits = 3'):
        shop.add(log(shop), items=TABLE)
    assert shop.add(log(shop), items=TABLE, item_digits=0).summary.item_table.matched == 15
    clean = shop.add(log(shop, 3), name="clean", items=TABLE)
    joined = shop.add(log(shop), name="joined", items=TABLE, item_digits=3)
    assert shop.decode(*joined.splits) == shop.decode(*clean.splits)
    assert joined.summary.item_table.matched == 30


def test_with_the_key_either_spelling_is_the_same_item_everywhere(shop, tmp_path):
    shop.paint({"85": "red", "086": "blue"})
    tables = {"items": {"images": "photos"}, "encoders": {"image": "pixels"}}
    dataset = shop.add(log(shop), item_digits=3, **tables)
    assert dataset.summary.images.matched == 2
    eyecatch.export(eyecatch.train(dataset, settings={"max_steps": 3}).run, tmp_path / "bundle")
    eyecatch.add_items(tmp_path / "bundle", images=shop.folder / "photos" / "85.png")
    model = eyecatch.load_model(tmp_path / "bundle")
    asked = model.score_items("u1", ["85", 85, "085"])
    [read] = model.score(shop.write("new.csv", [{"user": "u1", "item": "85"}]))
    assert (asked.scores, asked.unknown.items) == (pytest.approx([read] * 3, abs=1e-6), [])
    assert model.dataset.featurizer.items.size == 31


def test_a_later_file_that_lost_them_is_refused(shop):
    dataset = shop.add(log(shop, 3))
    with pytest.raises(EyecatchError, match=r"day\.csv .* leading zeros"):
        shop.append(log(shop, start=200))
    with pytest.raises(EyecatchError, match="leading zeros"), shop.read(dataset, log(shop)):
        pass


def test_one_of_the_events_files_that_lost_them_is_refused(shop):
    shop.write("day1.csv", log(shop, 3))
    shop.write("day2.csv", log(shop, start=200))
    for path in ("day?.csv", {"train": "day1.csv", "test": "day2.csv"}):
        with pytest.raises(EyecatchError, match=r"day2\.csv .* where day1\.csv .* leading zeros"):
            eyecatch.add_dataset(shop.spec(path=path), workspace=shop.workspace.root)


def test_histories_and_new_items_that_lost_them_are_refused(shop, tmp_path):
    shop.write("items.csv", ITEMS)
    dataset = shop.add([e | {"past": "085"} for e in log(shop, 3)], history="past", items=TABLE)
    row = {"user": "u1", "item": "085", "past": "86^87"}
    with (
        pytest.raises(EyecatchError, match="leading zeros"),
        shop.read(dataset, [row], labelled=False),
    ):
        pass
    eyecatch.export(eyecatch.train(dataset, settings={"max_steps": 3}).run, tmp_path / "bundle")
    with pytest.raises(EyecatchError, match="leading zeros"):
        eyecatch.add_items(tmp_path / "bundle", shop.write("more.csv", [ITEMS[0] | {"item": 86}]))


def test_a_photo_named_on_a_mac_matches_its_item(shop):
    shop.paint({normalize("NFD", f"é{n}"): "red" for n in range(30)})
    events = [e | {"item": e["item"].replace("i", "é")} for e in shop.log()]
    dataset = shop.add(events, items={"images": "photos"}, encoders={"image": "pixels"})
    assert dataset.summary.images.matched == dataset.summary.items == 30


def test_categories_that_differ_only_in_their_spelling_are_reported(shop):
    events = shop.log()
    events[0]["device"] = "Phone."
    [warning] = shop.add(events, categorical=["device"]).summary.warnings
    assert '"Phone." and "phone"' in warning


def test_rare_ids_and_categories_share_the_unknown_row(shop):
    events = shop.log(600, items=150, users=100, times=400)
    dataset = shop.add(events, min_count=5, categorical=["page"])
    trained, featurizer = events[: len(dataset.train)], dataset.featurizer
    for catalogue in featurizer.catalogues:
        counts = Counter(event[catalogue.role] for event in trained)
        kept = set(catalogue.ids.lookup(catalogue.rows.nonzero()[0]))
        assert kept == {id for id, count in counts.items() if count >= 5} != set(counts)
        assert (len(catalogue.counts), catalogue.counts.sum()) == (len(kept) + 1, len(trained))
    pages, [column] = Counter(event["page"] for event in trained), featurizer.categorical
    assert sorted(column.counts[2:]) == sorted(count for count in pages.values() if count >= 5)
    assert column.counts[0] == sum(count for count in pages.values() if count < 5)
    assert eyecatch.train(dataset, settings={"max_steps": 3}).test.cold_rows > 10
    with pytest.raises(EyecatchError, match="min_count"):
        shop.add(events, min_count=1000)
