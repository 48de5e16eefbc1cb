import shutil

import numpy as np
import pytest

import eyecatch
from eyecatch.data import with_held_out
from eyecatch.errors import EyecatchError

KEYS = {"categorical": ["device"], "items": {"path": "items.csv", "categorical": ["brand"]}}


def day(shop, number):
    """One time's events, whose new ids and values sort before those of earlier days."""
    return [
        event | {key: f"{99 - number}{event[key]}" for key in ("user", "item", "device")}
        for event in shop.log(30, items=5, times=1, start=number, seed=number)
    ]


@pytest.fixture
def first(shop):
    items = [f"{99 - number}i{i}" for number in range(9) for i in range(5)]
    shop.write("items.csv", [{"item": item, "brand": item[:2]} for item in items])
    return shop.add(day(shop, 1) + day(shop, 2) + day(shop, 3), **KEYS)


def tables(dataset):
    """Return what each row of each table stands for."""
    featurizer = dataset.featurizer
    return [each.values.lookup(range(len(each.counts))) for each in featurizer.categorical] + [
        each.ids.lookup(np.unique(each.rows, return_index=True)[1])
        for each in featurizer.catalogues
    ]


def test_the_held_out_rows_alone_are_trained_on_and_all_rows_are_counted(shop, first):
    refit = with_held_out(first)
    assert (refit.ref, refit.workspace) == (first.ref, first.workspace)
    assert refit.summary.rows == {"train": 60, "valid": 0, "test": 0}
    assert shop.decode(refit.train) == shop.decode(first.valid, first.test)
    assert not any(each.unknown for each in refit.summary.splits["train"].coverage.values())
    with shop.read(refit, day(shop, 3)) as new:
        assert next(iter(new.split.batches(99))).categorical.all()
    grown = shop.append(day(shop, 4) + day(shop, 5))
    assert tables(refit) == tables(grown)
    ours, theirs = (
        [*each.featurizer.catalogues, *each.featurizer.categorical] for each in (refit, grown)
    )
    assert all(np.array_equal(a.counts, b.counts) for a, b in zip(ours, theirs, strict=True))


def test_each_machine_derives_the_same(first, tmp_path):
    shutil.copytree(first.workspace.root, tmp_path / "copy")
    here, there = map(
        with_held_out, [first, eyecatch.open_dataset("shop", workspace=tmp_path / "copy")]
    )
    assert here.fingerprint == there.fingerprint != first.fingerprint
    assert (tables(here), here.train.rows.tobytes()) == (tables(there), there.train.rows.tobytes())


@pytest.mark.parametrize(
    "rebranded", [{"98i0": "a new brand"}, {f"96i{i}": "98" for i in range(5)}]
)
def test_a_refitted_models_tables_start_those_of_later_versions(shop, first, rebranded):
    refit = with_held_out(first)
    shop.append(day(shop, 4), items=[{"item": i, "brand": b} for i, b in rebranded.items()])
    third = shop.append(day(shop, 5))
    assert third.unseen_from(refit) == 90
    for before, after in zip(tables(refit), tables(third), strict=True):
        assert after[: len(before)] == before


def test_a_warm_start_begins_at_the_first_row_that_its_parent_never_saw(shop, first):
    refit = with_held_out(first)
    assert (first.unseen_from(first), refit.unseen_from(first)) == (30, 0)
    second = shop.append(day(shop, 4))
    for dataset in (first, second):
        with pytest.raises(EyecatchError, match="the run that was refitted"):
            dataset.unseen_from(refit)
    with pytest.raises(EyecatchError, match="shop@1 was not made from shop@2"):
        first.unseen_from(second)
    shop.append(day(shop, 5))
    newest = shop.append(day(shop, 6))
    eyecatch.remove_dataset("shop@3")
    parents = (first, second, refit, with_held_out(second))
    assert [newest.unseen_from(parent) for parent in parents] == [30, 60, 90, 120]
    with pytest.raises(EyecatchError, match="was not made from shop@1"):
        shop.add(day(shop, 1) + day(shop, 2) + day(shop, 4), **KEYS).unseen_from(first)
