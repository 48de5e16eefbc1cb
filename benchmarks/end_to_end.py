"""From MovieLens's raw file to a model as good as FuxiCTR's best, in whole commands."""

import compileall
import shutil
import sys
from pathlib import Path
from statistics import median

from training import HERE, peers_python, run_measured
from workloads import WORK, data_folder

import eyecatch
from eyecatch.data.drafting import write_spec

HOME = WORK / "end-to-end"
EPOCH, MOST_EPOCHS, ROUNDS = 79, 10, 5
EVENTS = {
    "columns": ["user", "item", "rating", "time"],
    **{role: role for role in ("user", "item", "time")},
    "label": "rating",
    "positive_from": 4,
}


def theirs(epochs: int) -> dict:
    options = ["--steps", epochs * EPOCH, "--validate-every", EPOCH]
    raw = ["--from-ratings", data_folder() / "ml-100k" / "u.data"]
    return run_measured([peers_python(), HERE / "peers.py", "FuxiCTR", HOME, *options, *raw])


def ours(*settings: str) -> dict:
    shutil.rmtree(workspace := HOME / "workspace", ignore_errors=True)
    program = [sys.executable, "-m", "eyecatch", "--workspace", workspace]
    added = run_measured([*program, "data", "add", HOME / "spec.toml", "--json"])
    trained = run_measured([*program, "train", "ratings", "--model", "din", "--json", *settings])
    return trained | {"wall": added["wall"] + trained["wall"]}


def main() -> None:
    # An installed package has its bytecode, as the peer does.
    compileall.compile_dir(Path(eyecatch.__file__).parent, quiet=1)
    HOME.mkdir(parents=True, exist_ok=True)
    events = EVENTS | {"path": str(data_folder() / "ml-100k" / "u.data")}
    (HOME / "spec.toml").write_text(write_spec({"name": "ratings", "events": events}))
    # Each side is told when to stop, by validation: the peer at its best, and we once level.
    best = theirs(MOST_EPOCHS)["valid"]
    enough = next(
        n
        for n in range(1, MOST_EPOCHS)
        if ours("--set", f"epochs={n}")["valid"]["auc"] >= best["auc"]
    )
    contenders = {
        f"FuxiCTR, {best['step'] // EPOCH} epochs": lambda: theirs(best["step"] // EPOCH),
        f"Eyecatch, {enough} epochs": lambda: ours("--set", f"epochs={enough}"),
        "Eyecatch, until it stops": ours,
    }
    rounds = [[each() for each in contenders.values()] for _ in range(ROUNDS)]
    for name, results in zip(contenders, zip(*rounds, strict=True), strict=True):
        aucs = ", ".join(f"{results[0][split]['auc']:.4f} {split}" for split in ("valid", "test"))
        print(f"{name:26}{median(each['wall'] for each in results):6.2f} s, AUC {aucs}")


if __name__ == "__main__":
    main()
