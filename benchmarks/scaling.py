"""Time two ranks against one, at a core each, and show what they hold and send."""

import argparse
import os
import sys
from statistics import median

from training import WIDE_100K, run_measured
from workloads import WORKSPACE

import eyecatch

STEPS = 400


def train(dataset: str, ranks: int) -> dict:
    command = [sys.executable, "-m", "eyecatch", "train", dataset, "--ranks", ranks, "--threads", 1]
    command += ["--set", f"max_steps={STEPS}", "--json", "--workspace", WORKSPACE]
    result = run_measured(command)
    eyecatch.remove_run(result["run"], workspace=WORKSPACE)
    return result


def print_traffic(result: dict) -> None:
    traffic, steps = result["traffic"], result["steps"]
    for rank, held in enumerate(traffic["held"]):
        print(f"  rank {rank} holds {held['raw_features'] / 1e6:,.0f} MB of raw features")
    for count in ("image_uses", "images_embedded", "images_fetched"):
        print(f"  {count}: {traffic[count] / steps:,.0f} a step")
    for kind, sent in traffic["sent"].items():
        print(f"  {kind}: {sent / steps / 1e3:,.1f} kB a step")
    for name, cost in traffic["placements"].items():
        sent, images = (cost[key] / steps / 1e6 for key in ("sent", "sent_for_images"))
        print(f"  {name}: {cost['stored'] / 1e9:,.2f} GB stored", end=", ")
        print(f"{sent:.2f} MB a step, {images:.2f} of it for images")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ranks", type=int, default=2)
    options = parser.parse_args()
    dataset = WIDE_100K().ref
    os.sync()
    rounds = [(train(dataset, 1), train(dataset, options.ranks)) for _ in range(options.rounds)]
    ratios = [many["samples_per_second"] / one["samples_per_second"] for one, many in rounds]
    print(
        f"{options.ranks} ranks: {median(ratios):.2f}x one ({min(ratios):.2f} to {max(ratios):.2f})"
    )
    for ranks, results in zip((1, options.ranks), zip(*rounds, strict=True), strict=True):
        rate, last = median(result["samples_per_second"] for result in results), results[-1]
        auc = last["test"]["auc"]
        print(f"  {ranks}: {rate:,.0f} samples/s, {last['memory']:.2f} GiB, test AUC {auc:.4f}")
    print_traffic(rounds[-1][1])


if __name__ == "__main__":
    main()
