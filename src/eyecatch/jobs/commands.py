"""What a command's words say: its settings, a name for it, and where it may write."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from eyecatch.tracking.settings import plain_settings

OPTION = re.compile(r"(--?)?([A-Za-z_][\w.-]*)(?:=(.*))?", re.DOTALL)
NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,17})(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
SCRIPTS = (".py", ".sh", ".r", ".jl", ".js", ".lua")
INTERPRETER = re.compile(r"python[\d.]*|(?:ba|z|da)?sh")
LONGEST_NAME = 24


def typed(text: str) -> Any:
    """Take a number as a number. `007` stays text."""
    if not NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        return text
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


def read_settings(command: Sequence[str]) -> dict[str, Any]:
    """Read `--lr 0.03`, `--lr=0.03` and `lr=0.03`. A long option with no value is true."""
    settings: dict[str, Any] = {}
    words = list(command[1:])
    if INTERPRETER.fullmatch(Path(command[0]).name) and words[:1] == ["-c"]:
        del words[:2]  # Code, though it may begin as `x=1` does.
    while words:
        if not (option := OPTION.fullmatch(words.pop(0))):
            continue
        dashes, key, text = option.groups()
        if text is not None:
            value = typed(text)
        elif dashes and words and NUMBER.fullmatch(words[0]):
            value = typed(words.pop(0))
        elif dashes != "--":
            continue  # As with `-m` and `-u`, what follows is seldom a setting.
        elif not words or words[0].startswith("-"):
            value = True
        elif (following := OPTION.fullmatch(words[0])) and following[3] is not None:
            continue  # As in `--set lr=0.03`.
        else:
            value = words.pop(0)
        settings[key.replace("-", "_")] = value
    return plain_settings(settings)


def program_name(command: Sequence[str]) -> str:
    """Name the script or the module, or else the program."""
    scripts = [Path(word).stem for word in command if re.fullmatch(r"\S+", word) and _script(word)]
    name = Path(command[0]).name
    if INTERPRETER.fullmatch(name) and "-m" in command[1:3] and command[-1] != "-m":
        name = command[command.index("-m") + 1]
    elif scripts:
        name = scripts[0]
    return re.sub(r"[^A-Za-z0-9_.]+", "-", name)[:LONGEST_NAME].strip("-") or "job"


def fill(command: Sequence[str], values: Mapping[str, object]) -> list[str]:
    """Put values in place of `{KEY}`. Other braces stay, since code and JSON have them too."""
    return [
        re.sub(r"\{([^{}]+)\}", lambda key: str(values.get(key[1], key[0])), word)
        for word in command
    ]


def mentioned_folders(command: Sequence[str], folder: Path) -> list[Path]:
    """Return `folder`, and the arguments that are folders or may become some."""
    found = [folder]
    for word in command[1:]:
        text = word.partition("=")[2] or word
        if text and text.isprintable() and not text.startswith("-") and not NUMBER.fullmatch(text):
            with suppress(OSError, RuntimeError):
                path = (folder / Path(text).expanduser()).resolve()
                if path.is_dir() or not path.exists():
                    found.append(path)
    return list(dict.fromkeys(found))


def _script(word: str) -> bool:
    return word.lower().endswith(SCRIPTS) and "=" not in word
