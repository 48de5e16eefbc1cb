"""Time and score the models for plain tables on Frappe, beside Torch-RecHub and scikit-learn."""

import argparse
import sys
from statistics import mean, median

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder
from training import HERE, peers_python, run_measured
from workloads import WORK, WORKSPACE, frappe

import eyecatch
from eyecatch.data import Dataset

MOST_EPOCHS = 30
STRENGTHS = (0.1, 0.3, 1, 3, 10)


def columns(dataset: Dataset) -> dict[str, np.ndarray]:
    arrays = {}
    for split in dataset.splits:
        batch = split.gather(np.arange(len(split)))
        arrays[split.name], arrays[f"{split.name}_labels"] = batch.categorical, batch.label
    return {name: each.numpy() for name, each in arrays.items()}


def ours(dataset: Dataset, model: str, seed: int) -> dict:
    command = [sys.executable, "-m", "eyecatch", "train", dataset.ref, "--model", model]
    result = run_measured([*command, "--seed", seed, "--json", "--workspace", WORKSPACE])
    eyecatch.remove_run(result["run"], workspace=WORKSPACE)
    return result


def scikit_learn(arrays: dict[str, np.ndarray]) -> float:
    """Return the test AUC at the regularisation that is best on validation."""
    encode = OneHotEncoder(handle_unknown="ignore").fit(arrays["train"]).transform

    def auc(model: LogisticRegression, split: str) -> float:
        scores = model.decision_function(encode(arrays[split]))
        return roc_auc_score(arrays[f"{split}_labels"], scores)

    rows, labels = encode(arrays["train"]), arrays["train_labels"]
    fits = [LogisticRegression(C=c, max_iter=1000).fit(rows, labels) for c in STRENGTHS]
    return auc(max(fits, key=lambda model: auc(model, "valid")), "test")


def describe(who: str, results: list[dict]) -> float:
    rate = median(result["samples_per_second"] for result in results)
    valid, test = (mean(result[split]["auc"] for result in results) for split in ("valid", "test"))
    print(f"  {who:13}{rate:10,.0f} samples/s, AUC {valid:.4f} valid, {test:.4f} test")
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    dataset = frappe()
    np.savez(path := WORK / "frappe.npz", **(arrays := columns(dataset)))
    for model in ("deepfm", "dcn"):
        peer = [peers_python(), HERE / "table_peers.py", model, path]
        pairs = [
            (ours(dataset, model, seed), run_measured([*peer, seed, MOST_EPOCHS])) for seed in seeds
        ]
        print(model)
        own, theirs = map(describe, ("Eyecatch", "Torch-RecHub"), zip(*pairs, strict=True))
        print(f"  {own / theirs:.2f}x", flush=True)
    print("logistic")
    describe("Eyecatch", [ours(dataset, "logistic", seed) for seed in seeds])
    print(f"  scikit-learn: AUC {scikit_learn(arrays):.4f} test")


if __name__ == "__main__":
    main()
