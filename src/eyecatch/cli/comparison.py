"""A comparison of runs, laid out for a person to read."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import eyecatch
from eyecatch.api.comparing import Comparison, Spread, Variant
from eyecatch.cli.display import print_table, print_text
from eyecatch.formatting import figure, setting
from eyecatch.tracking.curves import POINT_FIELDS

MOST_COLUMNS = 5
MOST_METRICS = 30
SHOWN_STEPS = 8


def print_comparison(comparison: Comparison, workspace: Path | None) -> None:
    """Put a few variants side by side, and many below each other with their main metrics."""
    variants, by = comparison.variants, comparison.ranked_by
    few = len(variants) <= MOST_COLUMNS
    metrics = list(comparison.results)
    if by:
        metrics.sort(key=lambda metric: metric.partition("/")[2] != by.partition("/")[2])
    shown = metrics[: MOST_METRICS if few else 2]
    states = {record.name: record.state for record in comparison.runs}
    table: list[Sequence[object]] = [
        ["run", *map(_label, variants)],
        ["state", *(_states([states[name] for name in variant.runs]) for variant in variants)],
        *([key, *(setting(v.settings[key]) for v in variants)] for key in variants[0].settings),
        *([metric, *(_spread(v.results.get(metric)) for v in variants)] for metric in shown),
    ]
    headings, *rows = table if few else zip(*table, strict=True)
    print_table(list(map(str, headings)), rows)
    if few and shown and not any(record.model for record in comparison.runs):
        losses = [metric for metric in metrics if metric.endswith("loss")]
        _print_progress([v.runs[0] for v in variants], by or (losses or shown)[0], workspace)
    print_text("\n" + "\n".join(_remarks(comparison, len(metrics) - len(shown))))


def _print_progress(names: list[str], metric: str, workspace: Path | None) -> None:
    """Show the curves at a few steps, which a script's result alone says little about."""
    import numpy as np

    stores = [eyecatch.open_run(name, workspace=workspace).curves for name in names]
    curves = [
        store.read(metric) if metric in store else np.empty(0, POINT_FIELDS) for store in stores
    ]
    steps = np.unique(np.concatenate([curve["step"] for curve in curves]))
    rows = []
    for step in steps[np.unique(np.linspace(0, len(steps) - 1, SHOWN_STEPS).round().astype(int))]:
        at = [curve["value"][curve["step"] == step] for curve in curves]
        rows.append([int(step), *(figure(float(each[-1])) if len(each) else "" for each in at)])
    print_table([f"{metric} at step", *names], rows)


def _remarks(comparison: Comparison, hidden: int) -> list[str]:
    remarks = list(comparison.remarks)
    if by := comparison.ranked_by:
        remarks.append(
            f"Ranked by {by}, {'lowest' if comparison.lowest_first else 'highest'} first."
        )
    if any(len(variant.runs) > 1 for variant in comparison.variants):
        remarks.append("Runs that differ only in their seeds show their mean ± standard deviation.")
    if hidden:
        remarks.append(f"--json has {hidden:,} more metrics.")
    if comparison.difference:
        first, second = map(_label, comparison.variants[:2])
        remarks.append(f"AUC of {first} less {second}, with a 95% interval from resampling users:")
    for split, found in comparison.difference.items():
        chance = ", which may be chance" if found.low <= 0 <= found.high else ""
        remarks.append(
            f"  {split:5}  {found.auc:+.4f} ({found.low:+.4f} to {found.high:+.4f}){chance}"
        )
    return remarks


def _label(variant: Variant) -> str:
    first, *others = variant.runs
    return f"{first} ({len(others) + 1} runs)" if others else first


def _states(states: Sequence[str]) -> str:
    counts = Counter(states).items()
    return ", ".join(f"{count} {state}" for state, count in counts) if states[1:] else states[0]


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return ""
    mean = figure(spread.mean)
    if spread.sd is None:
        return mean
    return f"{mean} ± {spread.sd:{'.1e' if 'e' in mean else '.4f'}}"
