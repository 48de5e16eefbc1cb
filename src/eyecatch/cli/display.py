"""Printing results. Whatever a user wrote stays plain text."""

import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import to_json
from rich.console import Console
from rich.table import Column, Table

from eyecatch.formatting import cell, metric_headings, printable, size

UNWRAPPED = 10_000


def print_metrics(corner: str, rows: Sequence[tuple[str, Mapping[str, Any]]]) -> None:
    """Print a table with a row for each name and its metrics."""
    headings = metric_headings(rows[0][1])
    cells = [[name, *(metrics[key] for key in headings)] for name, metrics in rows]
    print_table([corner, *headings.values()], cells)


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
