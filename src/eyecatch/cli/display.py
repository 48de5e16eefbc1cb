"""Printing results. Whatever a user wrote stays plain text."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from eyecatch.progress import printable as printable

UNWRAPPED = 10_000
METRICS = {
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "ndcg": "nDCG@{k}",
    "recall": "recall@{k}",
    "cold_recall": "cold recall",
    "popular_ndcg": "most-popular nDCG",
    "popular_recall": "most-popular recall",
    "map": "MAP",
    "mrr": "MRR",
    "accuracy": "accuracy",
    "top_k": "top {k}",
    "balanced_accuracy": "balanced",
    "auc": "AUC",
    "gauc": "GAUC",
    "logloss": "log loss",
    "calibration": "calibration",
    "cold_auc": "cold AUC",
    "cold_rows": "cold rows",
    "questions": "answered questions",
    "rows": "rows",
}
"""Headings, in the order shown. The first that a model has is the one that it is judged by."""


def cell(value: object) -> str:
    match value:
        case None:
            return "undefined"
        case bool():
            return str(value).lower()
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case _:
            return printable(str(value))


def figure(value: float) -> str:
    """Write a metric of any size, such as a learning rate, without losing its digits."""
    return f"{value:.4f}" if 1e-3 <= abs(value) < 1e6 or not value else f"{value:.2e}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def size(count: float) -> str:
    """Write a number of bytes."""
    return decimal(round(count))


def setting(value: object) -> str:
    """Write a setting's value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def metric_headings(metrics: Mapping[str, Any]) -> dict[str, str]:
    """Name those of `METRICS` that were measured."""
    return {key: heading.format_map(metrics) for key, heading in METRICS.items() if key in metrics}


def print_metrics(corner: str, rows: Sequence[tuple[str, Mapping[str, Any]]]) -> None:
    """Print a table with a row for each name and its metrics."""
    headings = metric_headings(rows[0][1])
    cells = [[name, *(metrics[key] for key in headings)] for name, metrics in rows]
    print_table([corner, *headings.values()], cells)


def command(*words: object, workspace: Path | None) -> str:
    """Write a command that can be pasted into a shell as it is."""
    chosen = ["--workspace", workspace] if workspace else []
    return shlex.join(map(str, ["eyecatch", *words, *chosen]))


def print_text(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n")


def print_json(document: object) -> None:
    print(to_json(document, indent=2, inf_nan_mode="null").decode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print a table after a blank line. Columns after the first `left` hold figures."""
    columns = (
        Column(printable(heading), justify="left" if place < left else "right", overflow="fold")
        for place, heading in enumerate(headings)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(cell, row))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else UNWRAPPED
    print()
    console = Console(markup=False, highlight=False, emoji=False, width=width)
    with console.capture() as captured:
        console.print(table)
    print(*map(str.rstrip, captured.get().splitlines()), sep="\n")


def print_removed(name: str, as_json: bool) -> None:
    if as_json:
        print_json({"removed": name})
    else:
        print_text(f"Removed {name}.")


def print_result(result: Mapping[str, Any]) -> None:
    """Print what a run has measured so far."""
    if splits := [(split, result[split]) for split in ("valid", "test") if result.get(split)]:
        print_metrics("", splits)
    if parent := result.get("measured_on"):
        print_text(
            f'\nThese metrics are those of "{parent}", from before the refit. '
            "This run trains on their rows, so it can't be measured on them."
        )
    if result.get("steps"):
        print(
            f"\nThese are the weights of step {result['best_step']:,} of {result['steps']:,}. "
            f"Training ran at {result['samples_per_second']:,.0f} samples a second."
        )
    if len((traffic := result.get("traffic") or {}).get("held", [])) > 1:
        sent = sum(traffic["sent"].values())
        each = size(max(held["raw_features"] + held["tables"] for held in traffic["held"]))
        print(
            f"Its {len(traffic['held'])} ranks held up to {each} each of raw features and id rows, "
            f"and sent each other {size(sent)}."
        )
