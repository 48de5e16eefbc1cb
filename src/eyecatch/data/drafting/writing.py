"""Specs as TOML: a commented draft with guessed roles, or one that a form has filled in."""

import json
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from eyecatch.data.drafting.guessing import guess_events
from eyecatch.data.reading import Layout

FOOTER = """
# [items]                    # optional, as is each key in it; [users] has the same shape
# path = "items.csv"
# id = "item_id"
# categorical = ["brand"]
# images = "photos"          # a folder in which each file's stem is an item id
# text = "title"
# audio = "clips"
"""


def draft_spec(path: Path | str, encoding: str | None = None, **keys: object) -> str:
    """Write a commented TOML spec for the events in `path`. `keys` are those of `Layout`."""
    guess = guess_events(path, layout := Layout.parse({"encoding": encoding} | keys, ""))
    name = re.sub(r"[^-\w]+", "-", Path(path).name.partition(".")[0]).strip("-")
    lines = [
        "# A draft: the roles are guesses, so check them. A column with no role is ignored.",
        f"name = {_quote(name or 'events')}",
        "",
        "[events]",
        _noted(f"path = {_quote(str(path))}", "relative to this spec"),
    ]
    lines += [
        f"{key} = {_value(each)}" for key, each in layout.model_dump(exclude_none=True).items()
    ]
    if guess.headerless:
        names = [column.name for column in guess.columns]
        lines += ["# The file has no header, so these names are ours.", _array("columns", names)]
    for role, example, absence in (
        ("user", "user_id", "no histories"),
        ("item", "item_id", "a plain labelled table"),
        ("time", "timestamp", "row order is time order"),
        ("label", "clicked", "every row is a positive, and negatives are sampled"),
        ("split", "split", "80/10/10 by time"),
        ("request", "page_id", "rows of one request may see each other's clicks"),
    ):
        unset = _noted(f'# {role} = "{example}"', f"left out: {absence}")
        lines.append(next((f"{role} = {_quote(name)}" for name in guess.named(role)), unset))
        if role == "label" and (lowest := guess.positive_from) is not None:
            lines.append(_noted(f"positive_from = {lowest}", "the lowest positive label"))
    lines += [f"history = {_quote(name)}" for name in guess.named("history")]
    for role in ("categorical", "multi_valued", "numeric"):
        if guess.named(role) or role != "multi_valued":
            lines.append(_array(role, guess.named(role)))
    lines += [f"# Left out: {_quote(c.name)} {c.why_not}." for c in guess.columns if c.why_not]
    return "\n".join(lines) + "\n" + FOOTER


def write_spec(values: Mapping[str, Any]) -> str:
    """Write any spec's keys as TOML."""
    lines = [
        f"{key} = {_value(each)}" for key, each in values.items() if not isinstance(each, dict)
    ]
    for name, table in values.items():
        if isinstance(table, dict):
            keys = sorted(table, key=lambda key: (key != "path", isinstance(table[key], list)))
            lines += ["", f"[{name}]", *(f"{key} = {_value(table[key])}" for key in keys)]
    return "\n".join(lines) + "\n"


def _value(value: Any) -> str:
    match value:
        case dict():
            return f"{{ {', '.join(f'{key} = {_value(each)}' for key, each in value.items())} }}"
        case list():
            return f"[{', '.join(map(_value, value))}]"
    return _quote(value) if isinstance(value, str) else json.dumps(value)


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _noted(line: str, note: str) -> str:
    return f"{line:<27}  # {note}"


def _array(key: str, names: list[str]) -> str:
    # The wrapper breaks at spaces, so those inside names hide as NULs, which `_quote` never leaves.
    items = ", ".join(_quote(name).replace(" ", "\0") for name in names)
    lines = textwrap.wrap(items, 84, break_long_words=False, break_on_hyphens=False)
    body = "".join(f"\n    {line}" for line in lines) + ",\n" if len(lines) > 1 else items
    return f"{key} = [{body}]".replace("\0", " ")
