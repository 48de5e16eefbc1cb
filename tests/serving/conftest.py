"""A shop with every kind of column, its models, and a server."""

import json
import shutil
import subprocess
import sys
from functools import cache

import httpx
import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import eyecatch
from eyecatch.api.bundles import open_service
from eyecatch.data import Spec
from eyecatch.web.endpoint import create_app

TOKEN = "a-token-for-the-tests"


class Store:
    """The files, the dataset, and each model's run and bundle, made when first asked for."""

    def __init__(self, shop_files, folder):
        self.folder, self.home, self.photos = folder, folder / "home", shop_files / "photos"
        random = np.random.default_rng(0)
        self.clicks = clicks = pd.read_csv(shop_files / "clicks.csv", dtype=str)
        self.items = items = pd.read_csv(shop_files / "products.csv", dtype=str)[
            ["product", "price"]
        ]
        clicks["hour"] = random.integers(24, size=len(clicks))
        clicks["flags"] = random.choice(["a", "b|c", "a|c", ""], len(clicks))
        items["brand"] = random.choice(["acme", "brio", "cora"], len(items))
        items["tags"] = random.choice(["new|sale", "eco", "eco|sale"], len(items))
        items["title"] = random.choice(["red wool hat", "blue silk tie"], len(items))
        items["stock"] = random.integers(3, size=len(items))
        users = pd.DataFrame({"shopper": clicks["shopper"].unique()})
        users["age"], users["club"] = random.integers(18, 80, len(users)), users.index % 3
        for name, table in (("clicks", clicks), ("items", items), ("users", users)):
            table.to_csv(folder / f"{name}.csv", index=False)
        events = {"user": "shopper", "item": "product", "time": "time", "label": "clicked"}
        events |= {"categorical": ["device"], "numeric": ["hour"], "multi_valued": ["flags"]}
        spec = {
            "name": "store",
            "events": {"path": "clicks.csv", "history_length": 8, **events},
            "items": {"path": "items.csv", "images": str(self.photos), "text": "title"}
            | {"categorical": ["brand"], "numeric": ["price"], "multi_valued": ["tags"]},
            "users": {"path": "users.csv", "categorical": ["club"], "numeric": ["age"]},
            "encoders": {"image": "pixels", "text": "ngrams"},
        }
        self.dataset = eyecatch.add_dataset(
            Spec.parse(spec, "store").at(folder), workspace=self.home
        )
        self.user = clicks["shopper"].mode()[0]
        self.context = {"device": "phone", "hour": 7, "flags": "b|a"}
        self.run, self.bundle = cache(self._train), cache(self._export)

    def model(self, name):
        return eyecatch.load_model(self.run(name), workspace=self.home)

    def rows(self, items, user=None):
        return pd.DataFrame({"shopper": user or self.user, "product": items, **self.context})

    def _train(self, name):
        settings = {} if name == "item-knn" else {"max_steps": 50, "batch_size": 512}
        settings |= {"preferences": True, "pooling": "max"} if name == "dcn" else {}
        return eyecatch.train(self.dataset, name, settings=settings).run

    def _export(self, name):
        eyecatch.export(self.run(name), self.folder / name, workspace=self.home)
        return self.folder / name


@pytest.fixture(scope="session")
def store(shop_files, tmp_path_factory):
    return Store(shop_files, tmp_path_factory.mktemp("store"))


@pytest.fixture
def bundle(store, tmp_path):
    """Give a copy of a model's bundle, which a test may add to."""
    return lambda name: shutil.copytree(store.bundle(name), tmp_path / name)


@pytest.fixture
def serving():
    """Run the application in this process, as a context manager. Its client has the token."""

    def start(*bundles, public=False, **how):
        app = create_app(open_service(bundles, **how), TOKEN, public=public)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return TestClient(app, "http://127.0.0.1", headers=headers)

    return start


@pytest.fixture
def server():
    """Start `eyecatch serve`, and return its process and a client with its token."""
    started = []

    def start(*words):
        command = [sys.executable, "-m", "eyecatch", "serve", *map(str, words), "--port", "0"]
        started.append(process := subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE))
        found = json.loads(b"".join(process.stdout.readline() for _ in range(4)))
        headers = {"Authorization": f"Bearer {found['token']}"}
        return process, httpx.Client(base_url=found["url"], headers=headers, timeout=60)

    yield start
    for process in started:
        process.kill()
        process.communicate()
