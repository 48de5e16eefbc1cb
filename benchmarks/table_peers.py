"""Train one of Torch-RecHub's models for tables, and print its speed and AUC as JSON.

This runs in the peers' own environment. Its batches are ready-made, and only its steps are timed.
"""

import json
import sys
import time

import numpy as np
import torch
from peers import BATCH, DIM, HIDDEN
from sklearn.metrics import roc_auc_score
from torch.nn.functional import binary_cross_entropy
from torch_rechub.basic.features import SparseFeature
from torch_rechub.models.ranking import DCNv2, DeepFM

PATIENCE, CROSSES = 3, 3


def main() -> None:
    kind, path, seed, most_epochs = sys.argv[1:]
    torch.manual_seed(int(seed))
    arrays = {name: torch.from_numpy(each) for name, each in np.load(path).items()}
    sizes = (arrays["train"].max(0).values + 1).tolist()
    features = [SparseFeature(f"c{place}", size, DIM) for place, size in enumerate(sizes)]
    top = {"dims": HIDDEN, "activation": "relu"}
    if kind == "deepfm":
        model = DeepFM(features, features, top)
    else:
        model = DCNv2(features, CROSSES, top, use_low_rank_mixture=False)
    adam = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)

    def named(rows: torch.Tensor) -> dict[str, torch.Tensor]:
        return {
            each.name: column for each, column in zip(features, rows.T.contiguous(), strict=True)
        }

    @torch.no_grad()
    def measure(split: str) -> dict[str, float]:
        return {"auc": roc_auc_score(arrays[f"{split}_labels"], model(named(arrays[split])))}

    seconds, epochs = [], []
    while len(epochs) < int(most_epochs):
        order = torch.randperm(len(arrays["train"])).split(BATCH)
        batches = [(named(arrays["train"][rows]), arrays["train_labels"][rows]) for rows in order]
        model.train()
        start = time.perf_counter()
        for inputs, labels in batches:
            binary_cross_entropy(model(inputs), labels).backward()
            adam.step()
            adam.zero_grad()
        seconds.append(time.perf_counter() - start)
        model.eval()
        epochs.append({"valid": measure("valid"), "test": measure("test")})
        best = max(epochs, key=lambda epoch: epoch["valid"]["auc"])
        if len(epochs) - epochs.index(best) > PATIENCE:
            break
    print(json.dumps(best | {"samples_per_second": len(arrays["train"]) / np.median(seconds)}))


if __name__ == "__main__":
    main()
