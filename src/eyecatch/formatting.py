"""Figures, settings and commands as people read them, in a terminal or on a page."""

import shlex
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
"""A spreadsheet keeps these as text after an apostrophe, which is then one of them too."""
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
    from rich.filesize import decimal

    return decimal(round(count))


def setting(value: object) -> str:
    """Write a setting's value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def metric_headings(metrics: Mapping[str, Any]) -> dict[str, str]:
    """Name those of `METRICS` that were measured."""
    return {key: heading.format_map(metrics) for key, heading in METRICS.items() if key in metrics}


def command(*words: object, workspace: Path | None) -> str:
    """Write a command that can be pasted into a shell as it is."""
    chosen = ["--workspace", workspace] if workspace else []
    return shlex.join(map(str, ["eyecatch", *words, *chosen]))


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def csv_text(text: str) -> str:
    """Write a cell of CSV that no spreadsheet takes for a formula, or for several cells."""
    text = f"'{text}" if text.startswith(FORMULA_STARTS) else text
    enclosed = any(character in text for character in ',;"\t\r\n')
    return '"' + text.replace('"', '""') + '"' if enclosed else text
