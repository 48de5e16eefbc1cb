import subprocess
import sys

import numpy as np
import pytest

from eyecatch.data import add_dataset, list_datasets, open_dataset, remove_dataset
from eyecatch.errors import EyecatchError


def test_a_change_makes_the_next_version_and_the_old_one_stays(shop):
    first = shop.add(shop.log(400))
    assert shop.add(shop.log(400)).ref == first.ref == "shop@1"
    assert shop.add(shop.log(300)).ref == "shop@2"
    assert shop.add(shop.log(300), history_delay="0s").ref == "shop@3"
    assert open_dataset("shop", shop.workspace).version == 3
    assert open_dataset("shop@1", shop.workspace).summary == first.summary
    assert open_dataset("shop@1", shop.workspace).spec.events == first.spec.events


def test_one_version_or_all_can_be_removed(shop):
    for rows in (100, 200, 300):
        shop.add(shop.log(rows))
    shop.add(shop.log(), name="../other")
    assert [each.ref for each in list_datasets(shop.workspace)] == ["../other@1", "shop@3"]
    remove_dataset("shop@3", shop.workspace)
    assert open_dataset("shop", shop.workspace).version == 2
    remove_dataset("shop", shop.workspace)
    remove_dataset("../other@1", shop.workspace)
    assert list_datasets(shop.workspace) == list(shop.workspace.datasets.iterdir()) == []


def test_an_unknown_name_or_version_offers_the_known_ones(shop):
    with pytest.raises(EyecatchError, match="data add"):
        open_dataset("shop", shop.workspace)
    shop.add(shop.log())
    with pytest.raises(EyecatchError, match='Did you mean "shop"'):
        open_dataset("shopp", shop.workspace)
    for ref in ("shop@2", "shop@", "shop@.."):
        with pytest.raises(EyecatchError, match="Choose from: shop@1"):
            remove_dataset(ref, shop.workspace)


def test_adding_and_listing_do_without_torch(shop):
    shop.write("events.csv", shop.log())
    program = """
import sys
from eyecatch.data import add_dataset, list_datasets
from eyecatch.workspace import Workspace
add_dataset(sys.argv[1], Workspace.locate())
assert len(list_datasets(Workspace.locate())) == 1 and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, shop.spec()], check=True)


def test_movielens_registers_from_its_own_files(shop, real_data):
    spec = shop.spec(
        path=str(real_data / "ml-100k" / "u.data"),
        columns=["user", "item", "clicked", "ts"],
        positive_from=4,
        users={
            "path": str(real_data / "ml-100k" / "u.user"),
            "columns": ["user", "age", "gender", "occupation", "zip"],
            "categorical": ["occupation"],
        },
    )
    summary = add_dataset(spec, shop.workspace).summary
    assert (summary.users, summary.items, summary.user_table.matched) == (943, 1682, 943)
    assert summary.rows == pytest.approx({"train": 80_000, "valid": 10_000, "test": 10_000}, abs=9)
    assert 0.65 < summary.feature_auc["item"] < 0.75


def test_purchases_that_lost_a_leading_zero_are_diagnosed(shop, real_data):
    spec = shop.spec(
        path=str(real_data / "hm" / "purchases.parquet"),
        user="customer_id",
        item="article_id",
        time="t_dat",
        label=None,
        items={"images": str(real_data / "hm" / "images")},
    )
    with pytest.raises(EyecatchError, match=r'(?s)"1\d{8}".*"0\d{9}".*zeros.*item_digits = 10'):
        add_dataset(spec, shop.workspace)


def test_a_fingerprint_follows_the_content_and_not_the_name_or_the_order(shop):
    def fingerprint(name, log, vectors):
        np.savez(shop.folder / f"{name}.npz", ids=["i1", "i2", "i3"], vectors=vectors)
        encoders = {"image": f"{name}.npz"}
        return shop.add(log, name=name, encoders=encoders, categorical=["device"]).fingerprint

    log, vectors = shop.log(), np.eye(3)
    first = fingerprint("first", log, vectors)
    assert fingerprint("reversed", log[::-1], vectors) == first
    assert fingerprint("vectors", log, vectors[::-1]) != first
    assert (
        fingerprint("label", [log[0] | {"clicked": 1 - log[0]["clicked"]}, *log[1:]], vectors)
        != first
    )
    assert fingerprint("text", [e | {"user": e["user"].upper()} for e in log], vectors) != first
