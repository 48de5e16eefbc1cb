import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

import eyecatch
from eyecatch.api.demo.shop import write_shop
from eyecatch.data import Spec

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test gets a workspace of its own."""
    monkeypatch.setenv("EYECATCH_WORKSPACE", str(tmp_path / "workspace"))
    return tmp_path / "workspace"


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets. Tests that download a pretrained model ask for it too."""
    folder = os.environ.get("EYECATCH_TEST_DATA")
    if folder:
        return Path(folder).resolve()
    if os.environ.get("CI"):
        pytest.fail("EYECATCH_TEST_DATA must be set in CI")
    pytest.skip("set EYECATCH_TEST_DATA to the folder of real datasets")


@pytest.fixture(scope="session")
def shop_files(tmp_path_factory):
    """A small simulated shop: `clicks.csv`, `products.csv`, `photos` and `shop.toml`."""
    folder = tmp_path_factory.mktemp("shop")
    write_shop(folder, products=300, shoppers=400, impressions=24_000)
    return folder


@pytest.fixture(scope="session")
def registered_shop(shop_files, tmp_path_factory):
    return eyecatch.add_dataset(shop_files / "shop.toml", workspace=tmp_path_factory.mktemp("home"))


@pytest.fixture
def shop(registered_shop, workspace):
    """That shop as the dataset `demo`, in the test's own workspace."""
    shutil.copytree(registered_shop.workspace.datasets, workspace / "datasets")
    return eyecatch.open_dataset("demo")


@pytest.fixture
def add_log(tmp_path):
    """Register columns, or a frame, as a dataset whose `[events]` table has the given keys."""

    def add(columns, name="log", items=None, **events):
        pd.DataFrame(columns).to_csv(path := tmp_path / f"{name}.csv", index=False)
        spec = {"name": name, "events": {"path": str(path), **events}, "items": items or {}}
        spec["encoders"] = {"image": "pixels"}
        return eyecatch.add_dataset(Spec.parse(spec, name))

    return add
