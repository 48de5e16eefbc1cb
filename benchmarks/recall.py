"""Measure item-knn and two-tower, beside LensKit and implicit."""

import time
from statistics import mean, median

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from quality import SEEDS, add_example
from scipy.sparse import csr_matrix, save_npz
from training import HERE, peers_python, run_measured
from workloads import WORK, WORKSPACE, data_folder, log_uniform, run_parts

import eyecatch
from eyecatch.api.training import Result
from eyecatch.data import Spec
from eyecatch.scoring.top import Trial

TEXTBOOK = {"neighbours": 0, "shrinkage": 0, "biases": False, "damping": 0, "average_over": "all"}
ROUNDS = 3


def peer(*words: object) -> dict:
    return run_measured([peers_python(), HERE / "recall_peers.py", *words])


def train(dataset: str, model: str, seed: int = 0, **settings: object) -> Result:
    done = eyecatch.train(dataset, model, seed=seed, settings=settings, workspace=WORKSPACE)
    eyecatch.remove_run(done.run, workspace=WORKSPACE)
    return done


def folds() -> None:
    """Item kNN on MovieLens's five folds. Our time is that of the whole `train` call."""
    folder, errors, textbook, seconds = data_folder() / "ml-100k", [], [], []
    for fold in range(1, 6):
        events = {
            "path": {"train": f"{folder}/u{fold}.base", "test": f"{folder}/u{fold}.test"},
            "columns": ["user", "item", "label", "time"],
            "positive_from": 4,
        }
        events |= {role: role for role in events["columns"]}
        spec = Spec.parse({"name": f"u{fold}", "events": events}, "fold")
        dataset = eyecatch.add_dataset(spec, workspace=WORKSPACE).ref
        start = time.perf_counter()
        errors.append(train(dataset, "item-knn").test.rmse)
        seconds.append(time.perf_counter() - start)
        textbook.append(train(dataset, "item-knn", **TEXTBOOK).test.mse)
        eyecatch.remove_dataset(dataset, workspace=WORKSPACE)
    theirs = peer("lenskit", folder)
    print(f"  Eyecatch: RMSE {mean(errors):.4f} in {median(seconds):.2f} s a fold")
    print(f"  LensKit:  RMSE {mean(theirs['rmse']):.4f} in {median(theirs['seconds']):.2f} s")
    print(f"  The textbook form: MSE {min(textbook):.2f} to {max(textbook):.2f}")


def fitting() -> None:
    """Item kNN on 5M clicks of 100k users and 20k items."""
    random, rows = np.random.default_rng(0), 5_050_000
    log = {
        "user": log_uniform(random, 100_000, rows, 5000),
        "item": log_uniform(random, 20_000, rows, 50),
        "label": np.arange(rows) % 10_000 > 0,
    }
    parquet.write_table(pa.table(log), path := WORK / "clicks.parquet")
    events = {"path": str(path), "valid_share": 0, "test_share": 0.01} | {key: key for key in log}
    spec = Spec.parse({"name": "clicks", "events": events}, "clicks")
    dataset = eyecatch.add_dataset(spec, workspace=WORKSPACE)
    clicks = dataset.train.rows[dataset.train.rows["label"] == 1]
    matrix = csr_matrix((np.ones(len(clicks), bool), (clicks["user"], clicks["item"])))
    save_npz(path := WORK / "clicks.npz", matrix, compressed=False)
    for neighbours in (20, 100):
        ours, theirs = [], []
        for _ in range(ROUNDS):
            rate = train(dataset.ref, "item-knn", neighbours=neighbours).samples_per_second
            ours.append(len(dataset.train) / rate)
            theirs.append(peer("cosine", path, neighbours)["seconds"])
        print(f"  {neighbours} neighbours: {median(ours):.2f} s, implicit {median(theirs):.2f} s")


def movielens() -> None:
    """Top ten on MovieLens, where ALS gets the same histories and leaves out the same items."""
    dataset = eyecatch.open_dataset(add_example("movielens"), workspace=WORKSPACE)
    (folder := WORK / "als").mkdir(exist_ok=True)
    size, rows = dataset.featurizer.items.size, dataset.train.rows

    def save(name: str, rows: np.ndarray, items: np.ndarray, height: int) -> None:
        matrix = csr_matrix((np.ones(len(rows), np.float32), (rows, items)), (height, size))
        save_npz(folder / f"{name}.npz", matrix)

    clicks = rows[rows["label"] == 1]
    save("train", clicks["user"], clicks["item"], dataset.featurizer.users.size)
    for split in (dataset.valid, dataset.test):
        trial = Trial(dataset, split, 10)
        batch, count = trial.queries.split.whole(), len(trial.targets)
        owners = np.arange(count).repeat(batch.offsets.diff().numpy())
        save(f"{split.name}-histories", owners, batch.history.numpy(), count)
        save(f"{split.name}-seen", *trial.queries.seen_pairs(), count)
        np.save(folder / f"{split.name}.npy", trial.targets)
    _report(dataset.ref)
    print("  ALS:", peer("als", folder))


def fashion() -> None:
    """Top ten on the fashion data, a tenth of whose articles training never sees."""
    _report(add_example("fashion"))


def _report(dataset: str) -> None:
    contenders = {
        "two-tower": [train(dataset, "two-tower", seed) for seed in SEEDS],
        "two-tower, ids only": [train(dataset, "two-tower", s, preferences=False) for s in SEEDS],
        "item-knn": [train(dataset, "item-knn", feedback="clicks")],
    }
    for name, results in contenders.items():
        keys = ("ndcg", "recall", "cold_recall", "popular_ndcg", "popular_recall")
        means = (f"{key} {mean(getattr(each.test, key) for each in results):.4f}" for key in keys)
        print(f"  {name:21}", *means)


if __name__ == "__main__":
    run_parts(__doc__, folds, fitting, movielens, fashion)
