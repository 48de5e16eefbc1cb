"""Train `siamese` and `classifier` on the examples and on CIFAR-10, and print their quality."""

import argparse
import runpy
import shutil
import tempfile
from pathlib import Path
from statistics import mean

from workloads import WORKSPACE, data_folder

import eyecatch
from eyecatch.data import LabelledSpec

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CONTENDERS = {
    "wikiqa": ("questions", {}),
    "wikiqa-cnn": ("questions", {"encoder": "cnn"}),
    "cifar-dinov2": ("cifar", {"encoder": "facebook/dinov2-small"}),
    "cifar": ("cifar", {}),
    "cifar-cnn": ("cifar", {"encoder": "cnn", "flip": True}),
    "digits": ("spoken-digits", {}),
    "digits-cnn": ("spoken-digits", {"encoder": "cnn"}),
}
METRICS = ("map", "mrr", "accuracy", "top_k")


def add(name: str) -> str:
    if name == "cifar":
        spec = {"name": name, "classes": {"path": str(data_folder() / "cifar10-subset")}}
        return eyecatch.add_dataset(LabelledSpec.parse(spec, name), workspace=WORKSPACE).ref
    with tempfile.TemporaryDirectory() as folder:
        example = Path(folder) / name
        shutil.copytree(EXAMPLES / name, example, ignore=shutil.ignore_patterns("data"))
        (example / "data").symlink_to(data_folder())
        for script in example.glob("*.py"):
            runpy.run_path(str(script))
        return eyecatch.add_dataset(example / "spec.toml", workspace=WORKSPACE).ref


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Of: {', '.join(CONTENDERS)}. Default: all.")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.names or CONTENDERS:
        dataset, settings = add(CONTENDERS[name][0]), CONTENDERS[name][1]
        results = []
        for seed in range(arguments.seeds):
            done = eyecatch.train(dataset, seed=seed, settings=settings, workspace=WORKSPACE)
            eyecatch.remove_run(done.run, workspace=WORKSPACE)
            results.append(done.model_dump())
        print(name)
        for split in ("valid", "test"):
            for metric in (each for each in METRICS if each in results[0][split]):
                values = [result[split][metric] for result in results]
                spread = f"({min(values):.4f} to {max(values):.4f})"
                print(f"  {split:6}{metric:9}{mean(values):.4f} {spread}", flush=True)


if __name__ == "__main__":
    main()
