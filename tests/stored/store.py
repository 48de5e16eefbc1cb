"""Store a tiny workspace and a bundle with this version: `python tests/stored/store.py NAME`.

Run it when a format changes, and commit the new archive beside the others, which never change.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import eyecatch
from eyecatch.api.demo.shop import write_shop
from eyecatch.data import LabelledSpec, Spec

SMALL = {"dim": 4, "hidden": [8], "epochs": 2, "batch_size": 64}
RUNS = {
    "dicm": ("shop", SMALL | {"attention": [4], "tower": [4]}),
    "two-tower": ("shop", SMALL | {"tower": [4]}),
    "item-knn": ("shop", {}),
    "classifier": ("kinds", {"epochs": 2}),
}
ROWS = {"shop": "rows.csv", "kinds": "new.png"}


def add_datasets():
    write_shop(Path("files"), products=30, shoppers=20, impressions=900)
    clicks = pd.read_csv("files/clicks.csv")
    clicks[:800].to_csv("files/first.csv", index=False)
    events = {"user": "shopper", "item": "product", "time": "time", "label": "clicked"}
    events |= {"path": "files/first.csv", "categorical": ["device"]}
    items = {"path": "files/products.csv", "numeric": ["price"], "images": "files/photos"}
    encoders = {"encoders": {"image": "pixels"}}
    eyecatch.add_dataset(
        Spec.parse({"name": "shop", "events": events, "items": items} | encoders, "")
    )
    eyecatch.append_dataset("shop", clicks[800:])
    clicks[-20:].drop(columns="time").to_csv("rows.csv", index=False)
    photos = sorted(Path("files/photos").iterdir())
    shutil.copy(photos[0], "new.png")
    labels = {"path": [f"photos/{each.name}" for each in photos], "label": ["a", "b"] * 15}
    pd.DataFrame(labels).to_csv("files/kinds.csv", index=False)
    eyecatch.add_dataset(
        LabelledSpec.parse({"name": "kinds", "classes": {"path": "files/kinds.csv"}} | encoders, "")
    )


def fill():
    add_datasets()
    scores = {}
    for model, (dataset, settings) in RUNS.items():
        eyecatch.train(dataset, model, name=model, settings=settings)
        scores[model] = ROWS[dataset], eyecatch.predict(model, ROWS[dataset])["score"].to_pylist()
    eyecatch.export("dicm", "bundle")
    eyecatch.add_items("bundle", images="new.png")
    added = eyecatch.load_model("bundle").score_items("S0001", ["new", "P0003"]).scores
    Path("expected.json").write_text(json.dumps({"scores": scores, "added": added}))
    with eyecatch.start_run("script", settings={"lr": 0.1}) as run:
        run.log({"loss": 0.5}, step=3)
        run.histogram("weights", np.arange(10), step=3)
        run.embedding("points", np.eye(2), labels=["a", "b"])
    eyecatch.submit_job(["echo", "step 1 loss 0.25"], name="job")
    eyecatch.run_worker(until_empty=True)
    eyecatch.wait_jobs()
    shutil.rmtree("files")


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["EYECATCH_WORKSPACE"] = "workspace"
        fill()
        shutil.make_archive(str(archive), "xztar")
