"""The host program's statements: what each call does with the tensors that the graph sends it."""

import linecache
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Place(NamedTuple):
    """A line of the user's code."""

    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).strip()


@dataclass(frozen=True)
class Sent:
    """Stands for one of the tensors of a send."""

    index: int
    number: bool = False
    """Whether it was a Python number, which travels as a tensor."""


@dataclass(frozen=True)
class Argument:
    """Stands for an argument of the extracted function, which needn't pass through the graph."""

    key: int | str


@dataclass(frozen=True, eq=False)
class Kept:
    """An object that the host gets as it is."""

    value: object


@dataclass(frozen=True)
class Applied:
    """A value that the host works out from others, such as an f-string."""

    function: Callable[..., object]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]


def fill(template: Any, tensors: Sequence[Tensor], given: Arguments) -> Any:
    """Return a template with real values in place of what stands for them."""
    match template:
        case Sent(index, number):
            return tensors[index].item() if number else tensors[index]
        case Argument(key):
            return given[0][key] if isinstance(key, int) else given[1][key]
        case Kept(value):
            return value
        case Applied(function, args, kwargs):
            return function(*fill(args, tensors, given), **fill(kwargs, tensors, given))
        case list() | tuple():
            return type(template)(fill(each, tensors, given) for each in template)
        case dict():
            return {key: fill(each, tensors, given) for key, each in template.items()}
    return template


@dataclass(frozen=True)
class Site:
    """One call that stays in Python."""

    function: Callable[..., Any]
    name: str
    template: Arguments
    place: Place
    backward: Callable[..., object] | None = None
    """Takes the gradient of the call's result, and then its arguments."""
    quiet: bool = False
    """Whether it is a print or a log, which changes nothing that the graph could read."""
