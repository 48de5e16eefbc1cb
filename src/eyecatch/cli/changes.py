"""`--set` and `--grid`."""

import re
from collections.abc import Sequence
from typing import Annotated

from typer import Option

from eyecatch.errors import EyecatchError

ChangesOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting. Can be repeated."),
]
GridOption = Annotated[
    list[str] | None,
    Option(metavar="KEY=A,B", help="One job for each value. With several, for each combination."),
]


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
    """Read `lr=0.1,0.3`. A comma in brackets, as in `hidden=[200,80],[64]`, parts nothing."""
    grid: dict[str, list[str]] = {}
    for entry in entries or []:
        key, _, text = map(str.strip, entry.partition("="))
        values = [value.strip() for value in re.split(r",(?![^\[(]*[\])])", text)]
        if not key or not all(values):
            raise EyecatchError(
                f'--grid "{entry}" lacks a key or a value.', "Write it as in --grid lr=0.1,0.3."
            )
        grid[key] = list(dict.fromkeys(grid.get(key, []) + values))
    return grid
