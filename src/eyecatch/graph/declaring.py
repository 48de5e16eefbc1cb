"""Marking the functions that stay in Python."""

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar, overload
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from eyecatch.graph import ops
from eyecatch.graph.refusals import ExtractionError
from eyecatch.graph.results import Shape, conform
from eyecatch.graph.sites import Arguments, Place, copy_for_host

P = ParamSpec("P")
R = TypeVar("R")
Link = dict[str, Tensor]
"""The graph's `token` and `anchor` so far."""

DECLARED: WeakValueDictionary[str, "Declared"] = WeakValueDictionary()
"""By `key`, for a graph in another process to name."""
_made = Counter[str]()


@dataclass(frozen=True)
class Like:
    argument: int | str
    dtype: torch.dtype | None


def like(argument: int | str, dtype: torch.dtype | None = None) -> Like:
    """Declare a result with the shape of an argument, by its position or name, and its dtype."""
    return Like(argument, dtype)


def tensor(
    *sizes: int, dtype: torch.dtype = torch.float32, device: torch.device | None = None
) -> Shape:
    """Declare a result of these sizes. By default it goes to the first tensor argument's device."""
    return Shape(sizes, dtype, device)


Out = Like | Shape | Sequence[Like | Shape] | Callable[..., Any] | None


@dataclass(frozen=True, eq=False)
class Declared:
    """A host function, and what it gives."""

    function: Callable[..., Any]
    out: Out
    backward: Callable[..., object] | None
    overlap: bool
    parameters: dict[str, Any]
    """With their defaults."""
    name: str
    place: Place
    key: str
    """Tells it from all others, those of one factory too, wherever the same code runs."""

    def shapes(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], sent: Sequence[Any]
    ) -> tuple[list[Shape], bool]:
        """Return the results' shapes, and whether they form a tuple. `sent` has the tensors."""
        out: Any = self.out(*args, **kwargs) if callable(self.out) else self.out
        several = not isinstance(out, (Like, Shape))
        given = [each for each in sent if isinstance(each, Tensor)]
        shapes = []
        each: Any
        for each in out or () if several else [out]:
            if isinstance(each, Like):
                names = list(self.parameters)
                at = each.argument if isinstance(each.argument, int) else names.index(each.argument)
                model = (
                    args[at]
                    if at < len(args)
                    else kwargs.get(names[at], self.parameters[names[at]])
                )
                each = Shape(tuple(model.shape), each.dtype or model.dtype, model.device)
            device = each.device or (given[0].device if given else torch.device("cpu"))
            shapes.append(Shape(each.sizes, each.dtype, device))
        return shapes, several

    def perform(self, /, *args: Any, **kwargs: Any) -> list[Tensor]:
        """Call the function on copies of its tensors, and keep its results as they are now."""
        tensors = [
            each for each in tree_leaves((args, kwargs), _is_large) if hasattr(each, "is_copy")
        ]
        versions = [each._version for each in tensors]
        result = self.function(*args, **kwargs)
        if versions != [each._version for each in tensors]:
            raise ExtractionError.at(
                self.place,
                f"{self.name} changed a tensor that it was given, which is only a copy",
                "Return the new value, or clone the tensor first.",
            )
        if self.out is None and result is not None:
            raise undeclared(self, self.place)
        results = result if isinstance(result, tuple) else () if result is None else (result,)
        return [_as_tensor(each).detach().clone() for each in results]


def _is_large(value: object) -> bool:
    return isinstance(value, list | dict) and len(value) > 1000


def _as_tensor(value: Any) -> Tensor:
    return torch.as_tensor(value, dtype=torch.float64 if type(value) is float else None)


def undeclared(declared: Declared, place: Place) -> ExtractionError:
    return ExtractionError.at(
        place,
        f"the graph can't know the shape of what {declared.name} returns",
        "Declare it, as in @graph.host(out=graph.like(0)) or out=graph.tensor(3, 4).",
    )


@overload
def host(function: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def host(
    *, out: Out = None, backward: Callable[..., object] | None = None, overlap: bool = True
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def host(
    function: Any = None,
    /,
    *,
    out: Out = None,
    backward: Callable[..., object] | None = None,
    overlap: bool = True,
) -> Any:
    """Mark a function or a method that stays in Python. It gets its tensors as copies on the CPU.

    `out` declares its result: `like(...)`, `tensor(...)`, a tuple of those, or a function that
    takes the same arguments and returns one of these. The result is a constant to autograd, unless
    `backward` is given, which is then called with its gradient and the same arguments.

    Without `overlap` it runs in the caller's thread, as one that uses SQLite or a lock may need.
    """
    if function is None:
        return lambda function: host(function, out=out, backward=backward, overlap=overlap)  # type: ignore[call-overload]
    code = getattr(inspect.unwrap(function), "__code__", None)
    name = getattr(function, "__qualname__", repr(function))
    place = Place(code.co_filename, code.co_firstlineno, name) if code else Place("", 0, name)
    signature = inspect.signature(function).parameters if code else {}
    parameters = {each: parameter.default for each, parameter in signature.items()}
    if backward and not (isinstance(out, Like | Shape) or callable(out)):
        raise ExtractionError.at(
            place, "backward= needs a single result", "Declare one, with out=."
        )
    _made[title := f"{name} at {place}"] += 1
    declared = Declared(
        function, out, backward, overlap, parameters, name, place, f"{title}, {_made[title]}"
    )
    DECLARED[declared.key] = declared

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not extracting():
            return _call_eagerly(declared, (args, kwargs))
        link, site, values = to_host(declared, args, kwargs)
        ticket = deliver(link, site, values)
        shapes, several = declared.shapes(args, kwargs, values)
        if backward is not None and torch.is_grad_enabled():
            result, link["anchor"] = ops.borrow(ticket, link["anchor"], *shapes[0])
            return result
        results = [ops.receive(ticket, index, *shape) for index, shape in enumerate(shapes)]
        return (tuple(results) or None) if several else results[0]

    return call


def extracting() -> bool:
    """The tracer answers this itself, with `True`."""
    return False


def to_host(
    declared: Declared, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Link, int, list[Any]]:
    """The tracer answers this itself: it makes a site, and returns the values to send to it."""
    raise NotImplementedError


def deliver(link: Link, site: int, values: list[Any]) -> Tensor:
    """Send tensors and numbers. Return the ticket for the answer."""
    tensors = [each.detach() if isinstance(each, Tensor) else _number(each) for each in values]
    link["token"] = ops.send(link["token"], site, tensors)
    return link["token"]


def _number(value: Any) -> Tensor:
    dtype = (
        torch.bool
        if isinstance(value, bool)
        else torch.int64
        if isinstance(value, int)
        else torch.float64
    )
    return torch.scalar_tensor(value, dtype=dtype, device="cpu")


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call_eagerly(declared: Declared, given: Arguments) -> Any:
    """Do in the caller's thread just what the host program would."""
    shapes, several = declared.shapes(*given, tree_leaves(given))
    lent: list[tuple[Any, Any, list[Any]]] = []
    args, kwargs = _copied(given, lent)
    try:
        result = declared.perform(*args, **kwargs)
    finally:
        _write_back(lent)
    results = [conform(result, *each, declared.name, declared.place) for each in enumerate(shapes)]
    if (backward := declared.backward) and torch.is_grad_enabled():

        def push(gradient: Tensor) -> None:
            if gradient.any():
                backward(copy_for_host(gradient), *args, **kwargs)

        results[0].requires_grad_().register_hook(push)
        return results[0].clone()
    return (tuple(results) or None) if several else results[0]


def _copied(value: Any, lent: list[tuple[Any, Any, list[Any]]]) -> Any:
    """Copy the tensors in a value, and note in `lent` each list and dict that had to be copied."""
    if isinstance(value, Tensor):
        return copy_for_host(value)
    if type(value) not in (list, tuple, dict) or not any(
        isinstance(x, Tensor) for x in tree_leaves(value)
    ):
        return value
    parts = [_copied(each, lent) for each in _parts(value)]
    copy = dict(zip(value, parts, strict=True)) if isinstance(value, dict) else type(value)(parts)
    lent.append((value, copy, parts))
    return copy


def _write_back(lent: list[tuple[Any, Any, list[Any]]]) -> None:
    """Make in the caller's lists and dicts the changes that the host made in their copies."""
    for value, copy, parts in lent:
        own = dict(zip(map(id, parts), _parts(value), strict=True))
        now = [own.get(id(each), each) for each in _parts(copy)]
        if isinstance(value, list):
            value[:] = now
        elif isinstance(value, dict):
            value.clear()
            value.update(zip(copy, now, strict=True))


def _parts(container: Any) -> list[Any]:
    return list(container.values() if isinstance(container, dict) else container)
