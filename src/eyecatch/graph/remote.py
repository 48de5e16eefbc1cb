"""The graph program in one process and the host program in another, over `torch.distributed`."""

import io
import logging
import sys
import traceback
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, Self
from weakref import finalize

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from eyecatch.errors import EyecatchError
from eyecatch.graph.calls import performing
from eyecatch.graph.declaring import DECLARED
from eyecatch.graph.extracting import eager
from eyecatch.graph.logs import Log
from eyecatch.graph.ops import is_whole_backward, new_anchor
from eyecatch.graph.refusals import ExtractionError
from eyecatch.graph.sites import Arguments, Place, Site, copy_for_host
from eyecatch.graph.wire import Wire, outline


class _HostFailed(Exception):
    """The host has the exception itself, and only needs this side to stop."""


def serve(
    host: int, *, device: torch.device | str = "cpu", **functions: Callable[..., Any]
) -> None:
    """Run functions, by name, for the `Remote` of the rank `host`, until that is closed.

    The prints, logs and host functions of those that are extracted run on that rank.
    """
    wire, held = Wire(host), dict[int, tuple[list[Tensor], list[Tensor]]]()

    def call(number: int, name: str, given: Arguments, wanted: list[bool] | None) -> Any:
        if name not in functions:
            raise EyecatchError(f'"{name}" is not served.', f"Call one of: {', '.join(functions)}.")
        args, kwargs = given = tree_map_only(Tensor, lambda each: each.to(device), given)
        inputs = [
            each.requires_grad_()
            for each, asks in zip(_tensors(given), wanted or (), strict=False)
            if asks
        ]
        versions = [each._version for each in _tensors(given)]
        with torch.set_grad_enabled(wanted is not None):
            result = functions[name](*args, **kwargs)
        if versions != [each._version for each in _tensors(given)]:
            raise EyecatchError(f"{name} changed an argument, which is only a copy.", "Return it.")
        if any(asking := [each.requires_grad for each in _tensors(result)]):
            held[number] = inputs, _tensors(result)
        return result, asking

    def backward(number: int, gradients: list[Tensor | None], whole: bool, keep: bool) -> Any:
        if number not in held:
            raise EyecatchError("this has been through backward already.", "Use retain_graph=True.")
        inputs, outputs = held[number] if keep else held.pop(number)
        pairs = [
            (o, g.to(o.device))
            for o, g in zip(outputs, gradients, strict=True)
            if g is not None and o.requires_grad
        ]
        for each in inputs:
            each.grad = None
        results, given = [o for o, _ in pairs], [g for _, g in pairs]
        torch.autograd.backward(results, given, keep, inputs=None if whole else inputs)
        return [each.grad for each in inputs]

    before = performing.set(partial(_perform_there, wire))
    try:
        while (message := wire.receive())[0] != "close":
            kind, dropped, *details = message
            for number in dropped:
                held.pop(number, None)
            try:
                with eager(False):
                    wire.send("done", (call if kind == "call" else backward)(*details))
            except Exception as error:
                told = isinstance(error, EyecatchError)
                wire.send("failed", told, str(error) if told else traceback.format_exc())
    finally:
        performing.reset(before)


def _perform_there(wire: Wire, site: Site, gradient: Tensor | None, arguments: Arguments) -> Any:
    args, kwargs = arguments
    if site.function is print:
        if (file := kwargs.pop("file", None)) not in (None, sys.stdout, sys.stderr):
            return print(*args, file=file, **kwargs)
        print(*args, file=(printed := io.StringIO()), **kwargs)
        wire.send("print", printed.getvalue(), file is sys.stderr, bool(kwargs.get("flush")))
    elif isinstance(log := site.function, Log):
        level, message, *values = args if log.level is None else (log.level, *args)
        text = logging.makeLogRecord({"msg": message, "args": tuple(values)}).getMessage()
        wire.send("log", log.logger.name, level, tuple(log.place), text, kwargs)
    else:
        wire.send("host", site.function.__self__.key, gradient, args, kwargs)  # type: ignore[attr-defined]
    ok, result = wire.receive()
    if not ok:
        raise _HostFailed
    return result


class Remote:
    """The functions that another rank serves, as attributes. Their host programs run here."""

    def __init__(self, rank: int) -> None:
        self._wire, self._numbers = Wire(rank), count()
        self._dropped: list[int] = []
        self._in_step = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End the other rank's `serve`."""
        if self._in_step:
            self._wire.send("close")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self._call, name)

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        number, given = next(self._numbers), _tensors((args, kwargs))
        wanted = [each.requires_grad for each in given] if torch.is_grad_enabled() else None
        result, asking = self._ask("call", number, name, (args, kwargs), wanted)
        if not any(asking):
            return result

        def backward(gradients: tuple[Tensor | None, ...]) -> Any:
            keep = torch._C._autograd._get_current_graph_task_keep_graph()
            return self._ask("backward", number, list(gradients), is_whole_backward(), keep)

        # Once autograd lets go of this, so may the other side of what it keeps for it.
        finalize(backward, self._dropped.append, number)
        anchor, inputs = new_anchor(), [t for t in given if t.requires_grad]
        linked = iter(_Across.apply(backward, _tensors(result), asking, anchor, *inputs))
        return tree_map_only(Tensor, lambda each: next(linked), result)

    def _ask(self, kind: str, *details: Any) -> Any:
        """Be the host program until the other side has an answer."""
        if not self._in_step:
            raise EyecatchError(
                "an earlier call was broken off half way.", "Start both ranks again."
            )
        dropped = [self._dropped.pop() for _ in range(len(self._dropped))]
        self._wire.send(kind, dropped, *details)
        self._in_step = False
        raised: BaseException | None = None
        while (message := self._wire.receive())[0] not in ("done", "failed"):
            try:
                answer = True, _perform_here(*message)
            except BaseException as error:
                answer, raised = (False, None), error
            self._wire.send(*answer)
        self._in_step = True
        if raised:
            raise raised
        if message[0] == "failed":
            text = f"on rank {self._wire.rank}: {message[2]}"
            raise EyecatchError(text) if message[1] else RuntimeError(text)
        return message[1]


def _perform_here(kind: str, *details: Any) -> Any:
    if kind == "print":
        text, to_errors, flush = details
        return print(text, end="", file=sys.stderr if to_errors else None, flush=flush)
    if kind == "log":
        name, level, place, text, kwargs = details
        return Log(logging.getLogger(name), level, Place(*place))("%s", text, **kwargs)
    key, gradient, args, kwargs = tree_map_only(Tensor, copy_for_host, details)
    if not (declared := DECLARED.get(key)):
        raise EyecatchError(f"this rank has no host function {key}.", "Run the same code on both.")
    if gradient is not None and declared.backward:
        declared.backward(gradient, *args, **kwargs)
        return None
    before = outline((args, kwargs), {})
    result = declared.perform(*args, **kwargs)
    if outline((args, kwargs), {}) != before:
        raise ExtractionError.at(
            declared.place,
            f"{declared.name} changed a list or a dict that came from another process",
            "Keep it on this side, as a global.",
        )
    return result


class _Across(torch.autograd.Function):
    """Ties results from the other rank to the inputs that they came of."""

    @staticmethod
    def forward(
        ctx: Any, backward: Any, results: list[Tensor], asking: list[bool], *inputs: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.ask, ctx.devices = backward, [each.device for each in inputs[1:]]
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(
            *(r for r, asks in zip(results, asking, strict=True) if not asks)
        )
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        found = zip(ctx.ask(gradients), ctx.devices, strict=True)
        return None, None, None, None, *(g if g is None else g.to(device) for g, device in found)


def _tensors(value: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]
