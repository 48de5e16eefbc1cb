"""The datasets that training is timed on, and their batches in the form that peers take."""

import argparse
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import eyecatch
from eyecatch.data import Dataset, Spec, Split

WORK = Path(__file__).resolve().parent / ".work"
WORKSPACE = WORK / "workspace"
BATCH = 1024
RAW_WIDTH = 4096
TASTES = 8
CLICK_RATE = 0.03


def run_parts(description: str, *parts: Callable[[], None]) -> None:
    """Run those of a benchmark's parts that the command line names, or else all."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(named)}; by default all")
    for name in parser.parse_args().parts or named:
        print(named[name].__doc__, flush=True)
        named[name]()


def data_folder() -> Path:
    if not (folder := os.environ.get("EYECATCH_TEST_DATA")):
        sys.exit("Set EYECATCH_TEST_DATA to the folder of real datasets. See docs/performance.md.")
    return Path(folder).resolve()


def movielens() -> Dataset:
    """MovieLens-100k with its posters, as the paper's 4096-wide VGG16 features."""
    data = data_folder()
    events = {
        "path": str(data / "ml-100k" / "u.data"),
        "columns": ["user", "item", "rating", "time"],
        **{role: role for role in ("user", "item", "time")},
        "label": "rating",
        "positive_from": 4,
    }
    tables = {
        "items": {"images": str(data / "ml-100k-posters")},
        "encoders": {"image": "vgg16-fc6"},
    }
    spec = Spec.parse({"name": "movielens-vgg", "events": events, **tables}, "movielens")
    return eyecatch.add_dataset(spec, workspace=WORKSPACE)


def frappe() -> Dataset:
    """App usage as a plain table of ten categorical columns."""
    path = data_folder() / "frappe" / "usage.csv"
    columns = path.read_text().partition("\n")[0].split(",")[1:-1]
    events = {"path": str(path), "label": "used", "split": "split", "categorical": columns}
    spec = Spec.parse({"name": "frappe", "events": events}, "frappe")
    return eyecatch.add_dataset(spec, workspace=WORKSPACE)


def wide(name: str, items: int, rows: int, *, images: bool) -> Dataset:
    """A long-tailed log with rare clicks from a planted taste.

    Items are drawn log-uniformly. So are users, but with a flat head, so that a batch holds few
    rows of one user. `rows` is what brings the mean history to about 25.
    An item's raw features are a noisy view of the traits that users have a taste for.
    """
    if name in (dataset.name for dataset in eyecatch.list_datasets(workspace=WORKSPACE)):
        return eyecatch.open_dataset(name, workspace=WORKSPACE)
    random, users = np.random.default_rng(0), items // 10
    item, user = log_uniform(random, items, rows, 1), log_uniform(random, users, rows, 200)
    traits = random.standard_normal((items, TASTES), np.float32)
    tastes = random.standard_normal((users, TASTES), np.float32)
    appeal = np.einsum("ij,ij->i", traits[item], tastes[user]) * 1.5 / math.sqrt(TASTES)
    appeal += 0.5 * random.standard_normal(items)[item] + random.logistic(size=rows)
    clicked = appeal > np.quantile(appeal, 1 - CLICK_RATE)

    WORK.mkdir(parents=True, exist_ok=True)
    log, vectors = WORK / f"{name}.parquet", WORK / f"{name}.npz"
    columns = {"user": user, "item": item, "time": np.arange(rows), "label": clicked}
    parquet.write_table(pa.table(columns), log)
    events = {"path": str(log), "valid_share": 0.01, "test_share": 0.01}
    spec = {"name": name, "events": events | {role: role for role in columns}}
    if images:
        raw = random.standard_normal((items, RAW_WIDTH), np.float32)
        raw += traits @ (0.3 * random.standard_normal((TASTES, RAW_WIDTH), np.float32))
        np.savez(vectors, ids=np.arange(items), vectors=raw.clip(min=0, out=raw))
        spec["encoders"] = {"image": str(vectors)}
    dataset = eyecatch.add_dataset(Spec.parse(spec, name), workspace=WORKSPACE)
    log.unlink()
    vectors.unlink(missing_ok=True)
    return dataset


def generated_log(
    rows: int, users: int, items: int, *, skewed: bool = True, categorical: int = 0
) -> pa.Table:
    """Events in time order, three in ten of them clicks. With no users, a plain table."""
    random = np.random.default_rng(0)
    columns = {f"c{place}": log_uniform(random, 1000, rows, 1) for place in range(categorical)}
    if users:
        item = log_uniform(random, items, rows, 1) if skewed else random.integers(items, size=rows)
        columns |= {
            "user": random.integers(users, size=rows),
            "item": item,
            "time": np.arange(rows),
        }
    return pa.table(columns | {"label": (random.random(rows) < 0.3).astype(np.int8)})


def generated(rows: int, users: int, items: int, *, history: int = 50, **shape: int) -> Dataset:
    """Register such a log. Its labels are random, so it is only good for timing."""
    WORK.mkdir(parents=True, exist_ok=True)
    log = generated_log(rows, users, items, **shape)
    parquet.write_table(log, path := WORK / "generated.parquet")
    events = {role: role for role in ("user", "item", "time", "label") if role in log.column_names}
    events |= {"path": str(path), "history_length": history}
    events |= {"categorical": log.column_names[: shape.get("categorical", 0)]}
    # Sequences are long to validate on, and that is off the clock.
    events |= {"valid_share": 0.005, "test_share": 0.005} if users else {}
    spec = Spec.parse({"name": "generated", "events": events}, "generated")
    return eyecatch.add_dataset(spec, workspace=WORKSPACE)


def log_uniform(random: np.random.Generator, count: int, size: int, head: int) -> np.ndarray:
    """Draw ids whose chances fall as 1 / (rank + head)."""
    ranks = head * (1 + count / head) ** random.random(size) - head
    return random.permutation(count)[ranks.astype(np.int64)]


def export_for_peers(dataset: Dataset, steps: int, folder: Path, size: int = BATCH) -> None:
    """Write the batches of Eyecatch's first `steps` steps, and the held-out splits, padded."""
    folder.mkdir(parents=True, exist_ok=True)
    users, items = dataset.featurizer.users, dataset.featurizer.items
    assert users
    assert items
    loader = dataset.train.batches(size)
    epochs = range(math.ceil(steps / len(loader)))
    shuffled = np.concatenate([batch.position for _ in epochs for batch in loader])
    positions = {"train": shuffled[: steps * size]}
    for split in (dataset.train, dataset.valid, dataset.test):
        chosen = positions.get(split.name, np.arange(len(split)))
        np.savez(folder / f"{split.name}.npz", **_padded(split, chosen))
    # A peer's row 0 is for padding, so the unknown row moves to 1.
    item_rows = np.where(np.arange(items.size), items.rows + 1, 0)
    np.savez(folder / "tables.npz", user_rows=users.rows, item_rows=item_rows)
    if "image" in dataset.raw_features:
        np.save(folder / "raw.npy", dataset.raw_features["image"].read(np.arange(items.size)))


def _padded(split: Split, positions: np.ndarray) -> dict[str, np.ndarray]:
    batch = split.gather(positions)
    columns = {"user": batch.user, "item": batch.item, "label": batch.label}
    columns["history"] = batch.padded_history()
    return {name: column.int().numpy() for name, column in columns.items()}
