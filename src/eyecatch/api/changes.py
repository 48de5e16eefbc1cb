"""Settings as they are typed: after `--set` and `--grid`, or into a form."""

import re
from collections.abc import Sequence

from eyecatch.errors import EyecatchError


def parse_changes(
    changes: Sequence[str] | None, option: str = "--set", example: str = "epochs=3"
) -> dict[str, str]:
    settings = {}
    for change in changes or []:
        key, equals, value = change.partition("=")
        if not equals:
            raise EyecatchError(
                f'{option} "{change}" has no value.', f"Write it as in {option} {example}."
            )
        settings[key.strip()] = value.strip()
    return settings


def parse_grid(entries: Sequence[str] | None) -> dict[str, list[str]]:
    """Read entries such as `lr=0.1,0.3`."""
    grid: dict[str, list[str]] = {}
    for entry in entries or []:
        key, _, text = map(str.strip, entry.partition("="))
        values = split_values(text)
        if not key or not all(values):
            raise EyecatchError(
                f'--grid "{entry}" lacks a key or a value.',
                "Write it as in lr=0.1,0.3.",
                key="grid",
            )
        grid[key] = list(dict.fromkeys(grid.get(key, []) + values))
    return grid


def split_values(text: str) -> list[str]:
    """Part at commas. One in brackets, as in `[200,80],[64]`, parts nothing."""
    return [value.strip() for value in re.split(r",(?![^\[(]*[\])])", text)]
