"""Train on the examples with default settings, and print the test metrics over three seeds."""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

from workloads import WORKSPACE, data_folder

import eyecatch

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SEEDS = range(3)
CONTENDERS = {
    "din": ("din", {}),
    "dicm": ("dicm", {}),
    "dicm, no taste loss": ("dicm", {"taste_weight": 0}),
}


def add_example(name: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "data").symlink_to(data_folder())
        (spec := Path(folder) / "spec.toml").write_text((EXAMPLES / name / "spec.toml").read_text())
        return eyecatch.add_dataset(spec, workspace=WORKSPACE).ref


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for example in ("movielens", "fashion"):
        dataset = add_example(example)
        for label, (model, settings) in CONTENDERS.items():
            tests = []
            for seed in SEEDS:
                done = eyecatch.train(
                    dataset, model, seed=seed, settings=settings, workspace=WORKSPACE
                )
                eyecatch.remove_run(done.run, workspace=WORKSPACE)
                tests.append(done.test)
            print(f"{example}, {label}")
            for metric in ("auc", "cold_auc", "gauc", "logloss"):
                values = [getattr(test, metric) for test in tests]
                print(f"  {metric:9}{mean(values):.4f} ({min(values):.4f} to {max(values):.4f})")


if __name__ == "__main__":
    main()
