"""The hooks into Dynamo, which turn calls that stay in Python into sites.

Dynamo has none for a `print` or an f-string, so three of its methods are wrapped. Outside `extract`
they do what they did.
"""

import logging
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, wraps
from typing import Any

from torch._dynamo import variables
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.symbolic_convert import InstructionTranslatorBase
from torch._dynamo.variables.base import VariableTracker
from torch._dynamo.variables.misc import LoggingLoggerVariable
from torch._dynamo.variables.tensor import SymNodeVariable

from eyecatch.graph import declaring
from eyecatch.graph.logs import LEVELS, Log
from eyecatch.graph.reach import Reach
from eyecatch.graph.refusals import ExtractionError, is_users
from eyecatch.graph.sites import Modes, Place, Site
from eyecatch.graph.state import refuse_unseen_changes
from eyecatch.graph.variables import Later, Message, Var, is_a, is_for_the_host, is_text, unread

SITES: dict[str, list[Site]] = {}
"""By the name of the code that each extraction compiles, which has a local `link`."""

CONVERSIONS = {1: str, 2: repr, 3: ascii}
ON_TEXT = {operator.add: operator.add, operator.iadd: operator.add, operator.mod: operator.mod}


def _is_ours(tx: Any) -> bool:
    return tx.output.root_tx.f_code.co_name in SITES


def _frames(tx: Any) -> Iterator[Any]:
    while tx:
        yield tx
        tx = tx.parent


def _place(tx: Any) -> Place:
    frame = next((each for each in _frames(tx) if is_users(each.f_code.co_filename)), tx)
    return Place(frame.f_code.co_filename, frame.lineno, frame.f_code.co_name)


def _callee(var: Var) -> object:
    fields = vars(var.realize())
    return fields.get("fn", fields.get("_fn", fields.get("value")))


def _method(var: Var) -> tuple[Var, str]:
    """Return the owner and the name of a method that has been looked up."""
    var = var.realize()
    return (var.obj, var.name) if isinstance(var, variables.GetAttrVariable) else (None, "")


def _output_of(var: Var, place: Place) -> tuple[Callable[..., object], str] | None:
    """Return what to call on the host, and its name, if `var` is `print` or logs."""
    if (callee := _callee(var)) is print:
        return print, "print"
    for name, level in LEVELS.items():
        if callee is getattr(logging, name):
            return Log(logging.root, level, place), f"logging.{name}"
    owner, name = _method(var)
    if name in LEVELS and isinstance(owner, LoggingLoggerVariable):
        if owner.source:
            install_guard(owner.source.make_guard(GuardBuilder.ID_MATCH))
        return Log(owner.value, LEVELS[name], place), f"logger.{name}"
    return None


def _is_printing(tx: Any) -> bool:
    """Whether the arguments of a print or a log are being worked out: it waits on the stack."""
    waiting = (each for each in tx.stack if not unread(each) or callable(each.peek_value()))
    return any(each is not None and _output_of(each, _place(tx)) for each in waiting)


def _is_in_try(frame: Any) -> bool:
    """Whether the present instruction has an `except` or a `finally`, and not just a `with`."""
    entry = frame.current_instruction.exn_tab_entry
    while entry:
        first, second = frame.instructions[frame.indexof[entry.target] :][:2]
        if first.opname == "PUSH_EXC_INFO" and second.opname != "WITH_EXCEPT_START":
            return True
        entry = entry.target.exn_tab_entry
    return False


def _add_site(
    tx: Any, site: Site, roots: list[object], args: list[Var], kwargs: dict[str, Var]
) -> list[Var]:
    """Return the arguments of `deliver`. `roots` are the functions that the site may call."""
    if tx.output.current_tracer.parent:
        raise ExtractionError.at(
            site.place,
            f"{site.name} stays in Python, so it can't be inside torch.cond, torch.while_loop, a "
            "checkpoint, an autograd Function or a gradient's hook",
            "Move it before or after, and have that return what it needs.",
        )
    root, message = tx.output.root_tx, Message(tx, site.place, quiet=site.quiet)
    template = message.all(args), message.named(kwargs)
    reach = Reach([*roots, *(read.value(root.f_locals) for read in message.reads)])
    site = replace(site, template=template, reads=message.reads, reach=reach, modes=Modes.now())
    refuse_unseen_changes(tx.output, site)
    (sites := SITES[root.f_code.co_name]).append(site)
    index = variables.ConstantVariable.create(len(sites) - 1)
    return [root.symbolic_locals["link"], index, variables.TupleVariable(message.values)]


def _to_host(tx: Any, declared_var: Var, args: Var, kwargs: Var) -> Var:
    place, declared = _place(tx), declared_var.realize().value
    install_guard(declared_var.source.make_guard(GuardBuilder.ID_MATCH))
    is_used = tx.parent.next_instruction.opname not in ("POP_TOP", "RETURN_VALUE")
    if declared.out is None and is_used:
        raise declaring.undeclared(declared, place)
    if any(_is_in_try(each) for each in _frames(tx) if is_users(each.f_code.co_filename)):
        raise ExtractionError.at(
            place,
            f"the graph has moved on when {declared.name} fails, so it can't be in a try",
            "Put the try inside the host function, or around the extracted one.",
        )
    site = Site(declared.perform, declared.name, place, declared.backward, overlap=declared.overlap)
    named = {key.vt.as_python_constant(): value for key, value in kwargs.items.items()}
    return variables.TupleVariable(_add_site(tx, site, [declared.function], args.items, named))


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
    if function is logging.getLogger:
        return LoggingLoggerVariable(logging.getLogger(*(a.as_python_constant() for a in args)))
    if output := _output_of(callee, place):
        delivery = _add_site(tx, Site(*output, place, quiet=True), [], args, kwargs)
        VariableTracker.build(tx, declaring.deliver).call_function(tx, delivery, {})
        return variables.ConstantVariable.create(None)
    return _for_text(tx, callee, args, kwargs)


def _for_text(tx: Any, callee: Var, args: list[Var], kwargs: dict[str, Var]) -> Var | None:
    """Leave to the host a call that only readies a value to be read."""
    function, (owner, name) = _callee(callee), _method(callee)
    if name in ("format", "join") and is_text(owner):
        function = getattr(str, name)
        if name == "join":
            args[:] = [VariableTracker.build(tx, list).call_function(tx, args, {})]
        args = [owner, *args]
    elif name == "tolist" and is_a(owner, variables.TensorVariable) and _is_printing(tx):
        return Later.of(tx, lambda values: values.tolist(), owner)
    elif not any(function is each for each in (str, repr, format)):
        return None
    wanted = partial(is_for_the_host, printing=_is_printing(tx))
    if any(map(wanted, [*args, *kwargs.values()])):
        return Later.of(tx, function, *args, **kwargs).as_text()  # type: ignore[arg-type]
    return None


def _wrap() -> None:
    call_function = InstructionTranslatorBase.call_function
    format_value = InstructionTranslatorBase._format_value
    call_builtin = variables.BuiltinVariable.call_function

    @wraps(call_function)
    def calling(tx: Any, callee: Var, args: list[Var], kwargs: dict[str, Var]) -> None:
        if _is_ours(tx) and (answer := _answer(tx, callee, args, kwargs)) is not None:
            tx.push(answer)
        else:
            call_function(tx, callee, args, kwargs)

    @wraps(format_value)
    def formatting(tx: Any, spec: Var, flags: int) -> None:
        if not _is_ours(tx) or not is_for_the_host(tx.stack[-1], printing=_is_printing(tx)):
            if _is_ours(tx) and is_a(tx.stack[-1].realize(), SymNodeVariable):
                tx.push(variables.ConstantVariable.create(tx.pop().evaluate_expr()))
            format_value(tx, spec, flags)
            return
        value = Later.of(tx, CONVERSIONS[flags & 3], tx.pop()) if flags & 3 else tx.pop()
        tx.push(Later.of(tx, format, value, spec).as_text())

    @wraps(call_builtin)
    def operating(builtin: Var, tx: Any, args: list[Var], kwargs: dict[str, Var]) -> Var:
        if builtin.fn in ON_TEXT and _is_ours(tx) and is_text(args[0]):
            printing = _is_printing(tx)
            if any(is_for_the_host(each, printing=printing) for each in args):
                return Later.of(tx, ON_TEXT[builtin.fn], *args).as_text()
        return call_builtin(builtin, tx, args, kwargs)

    InstructionTranslatorBase.call_function = calling  # type: ignore[method-assign, assignment]
    InstructionTranslatorBase._format_value = formatting  # type: ignore[method-assign, assignment]
    variables.BuiltinVariable.call_function = operating  # type: ignore[method-assign, assignment]


_wrap()
