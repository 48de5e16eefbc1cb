"""What a host function could read, by way of its closure, its globals and its arguments."""

import gc
import sys
from collections import deque
from collections.abc import Iterable
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from eyecatch.graph.refusals import is_users

_are_aliases = vars(torch._C)["_is_alias_of"]

MOST_ENTRIES = 10_000
"""A container of more is taken for data, which holds nothing that a graph changes."""


class Reach:
    """All that some functions and objects lead to, and the names that their code uses."""

    def __init__(self, roots: Iterable[object]) -> None:
        self.objects: dict[int, object] = {}
        self.names: set[str] = set()
        waiting = list(roots)
        while waiting:
            if id(value := waiting.pop()) not in self.objects:
                self.objects[id(value)] = value
                waiting += self._parts(value)

    def has(self, tensor: Tensor) -> bool:
        """Whether it has a tensor's memory, through any view."""
        tensors = (each for each in self.objects.values() if isinstance(each, Tensor))
        return any(map(partial(_are_aliases, tensor), tensors))

    def _parts(self, value: Any) -> Iterable[object]:
        if isinstance(value, list | tuple | set | deque | dict):
            parts = value.values() if isinstance(value, dict) else value
            return parts if len(value) <= MOST_ENTRIES else ()
        if isinstance(value, FunctionType):
            return self._parts_of_function(value)
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, CellType):
            return gc.get_referents(value)
        if isinstance(value, ModuleType):
            users = is_users(getattr(value, "__file__", None) or sys.base_prefix)
            return [each for name, each in vars(value).items() if users and name in self.names]
        library = (value if isinstance(value, type) else type(value)).__module__.partition(".")[0]
        if library in (*sys.stdlib_module_names, "torch") and not isinstance(
            value, nn.Module | SimpleNamespace
        ):
            return ()
        return [
            *getattr(value, "__dict__", {}).values(),
            *(value.__bases__ if isinstance(value, type) else [type(value)]),
        ]

    def _parts_of_function(self, function: FunctionType) -> Iterable[object]:
        if not is_users(function.__code__.co_filename):
            return [getattr(function, "__wrapped__", None)]
        self.names |= (names := _names(function.__code__))
        used = [function.__globals__[name] for name in names & function.__globals__.keys()]
        return [
            *used,
            *(function.__closure__ or ()),
            function.__defaults__,
            function.__kwdefaults__,
        ]


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
