"""Train on shapes that nothing was tuned on, beside the fastest peer of each model."""

from statistics import median

import numpy as np
from tables import columns
from training import HERE, peers_python, run_measured, train_for
from workloads import BATCH, WORK, export_for_peers, generated, run_parts

ROUNDS = 3
ENTRIES = 5_000_000
"""Of the histories that one round goes through."""


def report(shape: str, pairs: list[tuple[dict, dict]]) -> None:
    ours, theirs = (
        [median(r[k] for r in side) for k in ("samples_per_second", "memory")]
        for side in zip(*pairs, strict=True)
    )
    rates = f"{ours[0]:9,.0f} against {theirs[0]:9,.0f} samples/s, {ours[0] / theirs[0]:.1f}x"
    print(f"  {shape:34}{rates}; {ours[1]:.2f} against {theirs[1]:.2f} GiB", flush=True)


def sequences() -> None:
    """din beside FuxiCTR, on 50,000 items."""
    for history, batch, skewed in (
        (50, BATCH, True),
        (50, BATCH, False),
        (5, BATCH, True),
        (500, BATCH, True),
        (50, 128, True),
        (50, 8192, True),
    ):
        dataset = generated(1_000_000, 500, 50_000, skewed=skewed, history=history)
        steps = min(max(ENTRIES // (history * batch), 15), 400)
        export_for_peers(dataset, steps, WORK / "batches", batch)
        peer = [peers_python(), HERE / "peers.py", "FuxiCTR", WORK / "batches"]
        peer += ["--steps", steps, "--batch", batch]
        pairs = [
            (train_for(dataset, "din", steps, batch_size=batch), run_measured(peer))
            for _ in range(ROUNDS)
        ]
        report(f"history {history}, batch {batch}, {'skewed' if skewed else 'uniform'}", pairs)


def tables() -> None:
    """deepfm and dcn beside Torch-RecHub, on columns of 1,000 values."""
    for count in (3, 40):
        dataset = generated(100_000, 0, 0, categorical=count)
        np.savez(path := WORK / "table.npz", **columns(dataset))
        for model in ("deepfm", "dcn"):
            peer = [peers_python(), HERE / "table_peers.py", model, path, 0, 3]
            pairs = [(train_for(dataset, model, 237), run_measured(peer)) for _ in range(ROUNDS)]
            report(f"{model}, {count} columns", pairs)


if __name__ == "__main__":
    run_parts(__doc__, sequences, tables)
