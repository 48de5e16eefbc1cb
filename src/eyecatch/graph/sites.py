"""The host program's statements: what each call does with the tensors that the graph sends it."""

import linecache
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._dynamo.guards import _get_closure_vars

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Frame = dict[str, Any]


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


@dataclass(frozen=True, eq=False)
class Read:
    """Stands for a value from outside the graph, as it is when a call begins."""

    source: Any
    """Dynamo's path to it, from the compiled function's locals or `scope`."""
    scope: Frame

    def value(self, frame: Frame) -> object:
        return eval(self._path, self._helpers, {"G": self.scope, "L": frame})

    @cached_property
    def _path(self) -> CodeType:
        return compile(self.source.name, "<path>", "eval")

    @cached_property
    def _helpers(self) -> Frame:
        return dict(_get_closure_vars())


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


def copy_for_host(tensor: Tensor, *, waiting: bool = True) -> Tensor:
    """Return a marked copy on the CPU, whose changes torch counts."""
    with torch.inference_mode(False) if torch.is_inference_mode_enabled() else nullcontext():
        copy = tensor.detach().to("cpu", copy=True, non_blocking=not waiting)
    vars(copy)["is_copy"] = True
    return copy


def fill(
    template: Any, tensors: Sequence[Tensor], read: Mapping[Read, object], made: list[Any]
) -> Any:
    """Return a template with real values in it. `made` gains each list and dict that is new."""

    def filled(part: Any) -> Any:
        kind = type(part)
        if kind is Kept:
            return part.value
        if kind is Sent:
            return tensors[part.index].item() if part.number else tensors[part.index]
        if kind is Read:
            return read[part]
        if kind is Applied:
            named = {key: filled(each) for key, each in part.kwargs.items()}
            return part.function(*map(filled, part.args), **named)
        if kind is tuple:
            return tuple(map(filled, part))
        made.append(
            [*map(filled, part)] if kind is list else {k: filled(v) for k, v in part.items()}
        )
        return made[-1]

    return filled(template)


class Modes(NamedTuple):
    """The settings of torch that belong to a thread, and so must be carried to the host's."""

    gradients: bool = False
    autocast: torch.dtype | None = None

    @classmethod
    def now(cls) -> "Modes":
        casting = torch.is_autocast_enabled("cpu")
        return cls(torch.is_grad_enabled(), torch.get_autocast_dtype("cpu") if casting else None)

    @contextmanager
    def applied(self, *, inference: bool) -> Iterator[None]:
        casting = torch.autocast("cpu", self.autocast, enabled=bool(self.autocast))
        with torch.inference_mode(inference), torch.set_grad_enabled(self.gradients), casting:
            yield


@dataclass(frozen=True)
class Site:
    """One call that stays in Python."""

    function: Callable[..., Any]
    name: str
    place: Place
    backward: Callable[..., object] | None = None
    """Takes the gradient of the call's result, and then its arguments."""
    quiet: bool = False
    """Whether it is a print or a log, which changes nothing that the graph could read."""
    overlap: bool = True
    template: Any = None
    """Of its positional and its named arguments."""
    reads: Sequence[Read] = ()
    reach: Any = None
    """All that it could read."""
    modes: Modes = field(default_factory=Modes)
