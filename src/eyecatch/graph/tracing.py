"""The one module that knows Dynamo's insides. It turns calls that stay in Python into sites.

Dynamo has no hook for a `print` or an f-string, so two of its methods are wrapped. Outside
`extract` they do what they did.
"""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from types import CodeType
from typing import Any

from torch import Tensor
from torch._dynamo import variables
from torch._dynamo.eval_frame import _debug_get_cache_entry_list
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.symbolic_convert import InstructionTranslatorBase
from torch._dynamo.variables.base import VariableTracker
from torch._dynamo.variables.lazy import LazyVariableTracker
from torch._dynamo.variables.misc import LoggingLoggerVariable
from torch._dynamo.variables.tensor import SymNodeVariable
from torch.utils._pytree import tree_leaves

from eyecatch.graph import declaring
from eyecatch.graph.logs import LEVELS, Log
from eyecatch.graph.refusals import ExtractionError, is_users
from eyecatch.graph.sites import Applied, Argument, Kept, Place, Sent, Site

SITES: dict[str, list[Site]] = {}
"""By the name of the code that each extraction compiles, which has `link`, `args` and `kwargs`."""

ARGUMENT = re.compile(r"L\['args'\]\[(\d+)\]|L\['kwargs'\]\['(\w+)'\]")
CONVERSIONS = {1: str, 2: repr, 3: ascii}

Var = Any
"""What Dynamo holds in place of a value."""


def guards_hold(code: CodeType, frame: dict[str, Any]) -> bool:
    """Whether all that a compiled version assumed about Python's state is still so."""
    return any(entry.guard_manager.check(frame) for entry in _debug_get_cache_entry_list(code))


class _Later(VariableTracker):
    """A text that only the host can work out, from values that the graph has yet to compute."""

    _nonvar_fields = frozenset({"function", "parts", *VariableTracker._nonvar_fields})  # type: ignore[assignment]

    def __init__(self, function: Callable[..., object], parts: list[Var], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.function, self.parts = function, parts

    @classmethod
    def text(cls, tx: Any, function: Callable[..., object], *parts: Var) -> Var:
        """Tensors are copied, since they may be changed in place before the text is printed."""
        now = [
            p.call_method(tx, "clone", [], {}) if _is(p, variables.TensorVariable) else p
            for p in parts
        ]
        return variables.StringFormatVariable("{}", [cls(function, now)], {})


class _Message:
    """Takes a call's arguments apart, into a template and the values to send."""

    def __init__(self, tx: Any, place: Place, *, quiet: bool) -> None:
        self.tx, self.place, self.quiet = tx, place, quiet
        self.values: list[Var] = []

    def template(self, var: Var) -> Any:
        if (key := _argument(var)) is not None and not self._has_tensors(var):
            return Argument(key)
        if _unread(var) and not _is_plain(var.peek_value()):
            return self._kept(var, var.peek_value())
        var = var.realize()
        if isinstance(var, variables.TensorVariable | SymNodeVariable):
            self.values.append(var)
            return Sent(len(self.values) - 1, isinstance(var, SymNodeVariable))
        if isinstance(var, _Later):
            return Applied(var.function, self.all(var.parts), {})
        if isinstance(var, variables.StringFormatVariable):
            return Applied(
                var.format_string.format, self.all(var.sym_args), self.named(var.sym_kwargs)
            )
        if (
            isinstance(var, variables.ListVariable | variables.ConstDictVariable)
            and var.source
            and not self.quiet
        ):
            return self._kept(var, self.tx.output.resolve_source_value(var.source))
        if isinstance(var, variables.ConstDictVariable):
            return self.named({key.vt.as_python_constant(): v for key, v in var.items.items()})
        if isinstance(var, variables.ListVariable | variables.TupleVariable):
            return Applied(var.python_type(), (self.all(var.items),), {})
        if var.source and not isinstance(var, variables.ConstantVariable):
            return self._kept(var, self.tx.output.resolve_source_value(var.source))
        if var.is_python_constant():
            return Kept(var.as_python_constant())
        raise ExtractionError.at(
            self.place,
            f"a {var.python_type_name()} that is made inside the graph can't be sent to the host",
            "Send its tensors and numbers, alone or in lists, tuples and dicts.",
        )

    def all(self, parts: list[Var]) -> tuple[Any, ...]:
        return tuple(map(self.template, parts))

    def named(self, parts: dict[Any, Var]) -> dict[Any, Any]:
        return {key: self.template(each) for key, each in parts.items()}

    def _kept(self, var: Var, value: object) -> Kept:
        if not _unread(var) and self.tx.output.side_effects.is_modified(var):
            raise ExtractionError.at(
                self.place,
                "the host is given an object that the graph has changed, but would see no change",
                "Send the values themselves, or make the change in a @graph.host function.",
            )
        install_guard(var.source.make_guard(GuardBuilder.ID_MATCH))
        return Kept(value)

    def _has_tensors(self, var: Var) -> bool:
        return _holds_tensors(self.tx.output.resolve_source_value(var.source)) or (
            not _unread(var) and self.tx.output.side_effects.is_modified(var.realize())
        )


def _holds_tensors(value: object) -> bool:
    return any(isinstance(leaf, Tensor) for leaf in tree_leaves(value))


def _is_plain(value: object) -> bool:
    """Whether a value is taken apart or copied, and not handed over as the object that it is."""
    return isinstance(value, int | float | str | tuple | Tensor | None)


def _unread(var: Var) -> bool:
    """Dynamo compiles anew when a value changes, but only if something has looked at it."""
    return issubclass(type(var), LazyVariableTracker) and not var.is_realized()


def _is(var: Var, kind: Any) -> bool:
    if _unread(var) and not isinstance(var.peek_value(), Tensor):
        return False
    return isinstance(var.realize(), kind)


def _argument(var: Var) -> int | str | None:
    found = var.source and ARGUMENT.fullmatch(var.source.name)
    return (found[2] or int(found[1])) if found else None


def _place(tx: Any) -> Place:
    while tx.parent and not is_users(tx.f_code.co_filename):
        tx = tx.parent
    return Place(tx.f_code.co_filename, tx.lineno, tx.f_code.co_name)


def _callee(var: Var) -> object:
    var = var.realize()
    return getattr(var, "fn", None) if hasattr(var, "fn") else getattr(var, "value", None)


def _output_of(var: Var, place: Place) -> tuple[Callable[..., object], str] | None:
    """Return what to call on the host, and its name, if `var` is `print` or logs."""
    if (callee := _callee(var)) is print:
        return print, "print"
    for name, level in LEVELS.items():
        if callee is getattr(logging, name):
            return Log(logging.root, level, place), f"logging.{name}"
    var = var.realize()
    if (
        isinstance(var, variables.GetAttrVariable)
        and isinstance(var.obj, LoggingLoggerVariable)
        and var.name in LEVELS
    ):
        if var.obj.source:
            install_guard(var.obj.source.make_guard(GuardBuilder.ID_MATCH))
        return Log(var.obj.value, LEVELS[var.name], place), f"logger.{var.name}"
    return None


def _add_site(tx: Any, site: Site, args: list[Var], kwargs: dict[str, Var]) -> list[Var]:
    """Return the arguments of `deliver`."""
    if tx.output.current_tracer.parent:
        raise ExtractionError.at(
            site.place,
            f"{site.name} stays in Python, so it can't be inside torch.cond, torch.while_loop, a "
            "checkpoint or an autograd Function",
            "Move it before or after, and have that return what it needs.",
        )
    root, message = tx.output.root_tx, _Message(tx, site.place, quiet=site.quiet)
    sites = SITES[root.f_code.co_name]
    sites.append(replace(site, template=(message.all(args), message.named(kwargs))))
    index = variables.ConstantVariable.create(len(sites) - 1)
    return [root.symbolic_locals["link"], index, variables.TupleVariable(message.values)]


def _to_host(tx: Any, declared_var: Var, args: Var, kwargs: Var) -> Var:
    place, declared = _place(tx), declared_var.realize().value
    install_guard(declared_var.source.make_guard(GuardBuilder.ID_MATCH))
    if declared.out is None and tx.parent.next_instruction.opname not in (
        "POP_TOP",
        "RETURN_VALUE",
    ):
        raise declaring.undeclared(declared, place)
    site = Site(declared.perform, declared.name, ((), {}), place, declared.backward)
    named = {key.vt.as_python_constant(): value for key, value in kwargs.items.items()}
    return variables.TupleVariable(_add_site(tx, site, args.items, named))


def _is_unknown(var: Var) -> bool:
    """Whether a value's text depends on what the graph computes."""
    if _is(var, variables.BaseListVariable):
        return any(map(_is_unknown, var.items))
    return _is(var, variables.TensorVariable | SymNodeVariable | variables.StringFormatVariable)


def _is_printing(tx: Any) -> bool:
    """Whether the arguments of a print or a log are being worked out: it waits on the stack."""
    waiting = (each for each in tx.stack if not _unread(each) or callable(each.peek_value()))
    return any(each is not None and _output_of(each, _place(tx)) for each in waiting)


def _answer(tx: Any, callee: Var, args: list[Var], kwargs: dict[str, Var]) -> Var | None:
    """Return the result of a call that Dynamo mustn't trace, or `None` for any other."""
    function, place = _callee(callee), _place(tx)
    if function is declaring.extracting:
        return variables.ConstantVariable.create(True)
    if function is declaring.to_host:
        return _to_host(tx, *args)
    if function is declaring.host:
        raise ExtractionError.at(
            place, "a host function can't be made inside the graph", "Define it outside."
        )
    if any(function is each for each in (str, repr, format)) and args and _is_unknown(args[0]):
        return _Later.text(tx, function, *args)  # type: ignore[arg-type]
    if output := _output_of(callee, place):
        delivery = _add_site(tx, Site(*output, ((), {}), place, quiet=True), args, kwargs)
        VariableTracker.build(tx, declaring.deliver).call_function(tx, delivery, {})
        return variables.ConstantVariable.create(None)
    return None


def _wrap() -> None:
    call_function = InstructionTranslatorBase.call_function
    format_value = InstructionTranslatorBase._format_value

    @wraps(call_function)
    def calling(tx: Any, callee: Var, args: list[Var], kwargs: dict[str, Var]) -> None:
        answer = (
            _answer(tx, callee, args, kwargs) if tx.output.root_tx.f_code.co_name in SITES else None
        )
        if answer is None:
            call_function(tx, callee, args, kwargs)
        else:
            tx.push(answer)

    @wraps(format_value)
    def formatting(tx: Any, spec: Var, flags: int) -> None:
        value, ours = tx.stack[-1], tx.output.root_tx.f_code.co_name in SITES
        # An argument is left to the host only on its way to be printed. Elsewhere it may be a key.
        passing = ours and _argument(value) is not None and _is_printing(tx)
        if not passing and not (ours and _is_unknown(value.realize())):
            format_value(tx, spec, flags)
            return
        value = tx.pop()
        if flags & 3:
            value = _Later.text(tx, CONVERSIONS[flags & 3], value)
        tx.push(_Later.text(tx, format, value, spec))

    InstructionTranslatorBase.call_function = calling  # type: ignore[method-assign, assignment]
    InstructionTranslatorBase._format_value = formatting  # type: ignore[method-assign, assignment]


_wrap()
