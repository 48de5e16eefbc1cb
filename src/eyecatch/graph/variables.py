"""Dynamo's stand-ins for values, and how they become a message for the host."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._dynamo import variables
from torch._dynamo.variables.base import VariableTracker
from torch._dynamo.variables.lazy import LazyVariableTracker
from torch._dynamo.variables.tensor import SymNodeVariable
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_leaves

from eyecatch.graph.refusals import ExtractionError
from eyecatch.graph.sites import Applied, Kept, Place, Read, Sent

Var = Any
"""What Dynamo holds in place of a value."""


def unread(var: Var) -> bool:
    """Dynamo compiles anew when a value changes, but only if something has looked at it."""
    return issubclass(type(var), LazyVariableTracker) and not var.is_realized()


def is_a(var: Var, kind: Any) -> bool:
    """Ask without looking at a value that holds no tensor."""
    if unread(var) and not _holds_tensors(var.peek_value()):
        return False
    return isinstance(var.realize(), kind)


def is_text(var: Var) -> bool:
    return (
        type(var.peek_value()) is str if unread(var) else var.realize().python_type_name() == "str"
    )


def is_for_the_host(var: Var, *, printing: bool) -> bool:
    """Whether only the host can put a value into text, or should, to spare a compilation.

    Text that isn't on its way to be printed may be a key, which the graph needs to know.
    """
    if is_a(var, variables.BaseListVariable | variables.ConstDictVariable):
        parts = var.items.values() if isinstance(var.items, dict) else var.items
        return any(is_for_the_host(part, printing=printing) for part in parts)
    if is_a(var, SymNodeVariable):
        return printing or bool(free_unbacked_symbols(var.sym_num))
    if is_a(var, variables.TensorVariable | variables.StringFormatVariable | Later):
        return True
    return printing and bool(var.source)


class Later(VariableTracker):
    """A value that the host will work out, from values as they are at this point."""

    _nonvar_fields = frozenset({"function", "parts", "named", *VariableTracker._nonvar_fields})  # type: ignore[assignment]

    def __init__(
        self,
        function: Callable[..., object],
        parts: list[Var],
        named: dict[str, Var],
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.function, self.parts, self.named = function, parts, named

    @classmethod
    def of(cls, tx: Any, function: Callable[..., object], *parts: Var, **named: Var) -> "Later":
        return cls(
            function, [_frozen(tx, p) for p in parts], {k: _frozen(tx, v) for k, v in named.items()}
        )

    def as_text(self) -> Var:
        """Dress it as the one kind of unknown that Dynamo lets into an f-string."""
        return variables.StringFormatVariable("{}", [self], {})


def _frozen(tx: Any, var: Var) -> Var:
    """Copy what the code may yet change in place."""
    if is_a(var, variables.NumpyNdarrayVariable):
        return Later(Tensor.numpy, [_frozen(tx, _as_tensor(tx, var))], {})
    if is_a(var, variables.TensorVariable):
        return var.call_method(tx, "clone", [], {})
    if is_a(var, variables.ConstDictVariable):
        keys = [key.vt.as_python_constant() for key in var.items]
        return Later.of(
            tx, lambda *values: dict(zip(keys, values, strict=True)), *var.items.values()
        )
    if is_a(var, variables.ListVariable | variables.TupleVariable):
        kind = var.python_type()
        return Later.of(tx, lambda *items: kind(items), *var.items)
    return var


def _as_tensor(tx: Any, array: Var) -> Var:
    return VariableTracker.build(tx, torch.from_numpy).call_function(tx, [array.realize()], {})


def _holds_tensors(value: object) -> bool:
    return any(isinstance(leaf, Tensor) for leaf in tree_leaves(value))


class Message:
    """Takes a call's arguments apart, into a template and the values to send."""

    def __init__(self, tx: Any, place: Place, *, quiet: bool) -> None:
        self.tx, self.place, self.quiet = tx, place, quiet
        self.values: list[Var] = []
        self.reads: list[Read] = []

    def all(self, parts: list[Var]) -> tuple[Any, ...]:
        return tuple(map(self._template, parts))

    def named(self, parts: dict[Any, Var]) -> dict[Any, Any]:
        return {key: self._template(each) for key, each in parts.items()}

    def _template(self, var: Var) -> Any:
        if var.source and self._goes_as_it_is(var):
            self.reads.append(Read(var.source, self.tx.output.root_tx.f_globals))
            return self.reads[-1]
        var = var.realize()
        if isinstance(var, variables.NumpyNdarrayVariable):
            return Applied(Tensor.numpy, self.all([_as_tensor(self.tx, var)]), {})
        if isinstance(var, variables.TensorVariable | SymNodeVariable):
            self.values.append(var)
            return Sent(len(self.values) - 1, isinstance(var, SymNodeVariable))
        if isinstance(var, Later):
            return Applied(var.function, self.all(var.parts), self.named(var.named))
        if isinstance(var, variables.StringFormatVariable):
            return Applied(
                var.format_string.format, self.all(var.sym_args), self.named(var.sym_kwargs)
            )
        if isinstance(var, variables.ConstDictVariable):
            return self.named({key.vt.as_python_constant(): v for key, v in var.items.items()})
        if isinstance(var, variables.ListVariable):
            return list(self.all(var.items))
        if isinstance(var, variables.TupleVariable):
            return Applied(var.python_type(), (self.all(var.items),), {})
        if var.is_python_constant():
            return Kept(var.as_python_constant())
        raise ExtractionError.at(
            self.place,
            f"a {var.python_type_name()} that is made inside the graph can't be sent to the host",
            "Send its tensors and numbers, alone or in lists, tuples and dicts.",
        )

    def _goes_as_it_is(self, var: Var) -> bool:
        """Whether a value from outside is handed over, and needn't pass through the graph."""
        value = self.tx.output.resolve_source_value(var.source)
        if isinstance(value, Tensor) or (
            _holds_tensors(value) and (self.quiet or isinstance(value, tuple))
        ):
            return False
        changed = not unread(var) and self.tx.output.side_effects.is_modified(var.realize())
        # A print can be given a copy of what the graph has made of it. For the rest, see `state`.
        return not (changed and self.quiet and isinstance(value, list | dict))
