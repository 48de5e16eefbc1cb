"""Send and receive, as operators that the compiler takes for pure ones.

Each send takes the token of the one before and gives the next. That chain keeps effects in order,
and unlike a declared effect it leaves the compiler's caches working.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from eyecatch.graph.calls import Call
from eyecatch.graph.results import Shape, conform

_library = torch.library.Library("eyecatch", "DEF")


def new_anchor() -> Tensor:
    """Return a number that asks for a gradient.

    It gives autograd a reason to reach the host even when that was sent only ids, and a chain of
    them has gradients pushed in reverse order.
    """
    anchor = torch.zeros((), device="cpu", requires_grad=True)
    vars(anchor)["is_anchor"] = True
    return anchor


def is_whole_backward() -> bool:
    """Whether the running backward pass will reach this node's anchor, as `autograd.grad` won't."""
    node = torch._C._current_autograd_node()
    leaves: Any = (each for each, _ in node.next_functions if hasattr(each, "variable"))
    anchors = [each for each in leaves if hasattr(each.variable, "is_anchor")]
    return all(map(torch._C._will_engine_execute_node, anchors))


def _define(schema: str, real: Any, fake: Any) -> Any:
    name = _library.define(schema)
    _library.impl(name, real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"eyecatch::{name}", fake, lib=_library)
    return getattr(torch.ops.eyecatch, name).default


def _send(token: Tensor, site: int, tensors: Sequence[Tensor]) -> Tensor:
    (call := Call.of(token)).send(site, tensors)
    return call.token()


def _receive(
    ticket: Tensor, index: int, shape: Sequence[int], dtype: torch.dtype, device: torch.device
) -> Tensor:
    site, result = Call.of(ticket).receive(ticket)
    return conform(result, index, Shape(tuple(shape), dtype, device), site.name, site.place)


def _push(ticket: Tensor, gradient: Tensor, anchor: Tensor) -> Tensor:
    if is_whole_backward():
        Call.of(ticket).push(ticket, gradient)
    return torch.zeros_like(anchor)


def _blank(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.empty(shape, dtype=dtype, device=device)


send = _define(
    "send(Tensor token, int site, Tensor[] tensors) -> Tensor",
    _send,
    lambda token, site, tensors: torch.empty_like(token),
)
receive = _define(
    "receive(Tensor ticket, int index, SymInt[] shape, ScalarType dtype, Device device) -> Tensor",
    _receive,
    lambda ticket, index, *result: _blank(*result),
)
borrow = _define(
    "borrow(Tensor ticket, Tensor anchor, SymInt[] shape, ScalarType dtype, Device device) "
    "-> (Tensor, Tensor)",
    lambda ticket, anchor, *result: (_receive(ticket, 0, *result), anchor.clone()),
    lambda ticket, anchor, *result: (_blank(*result), torch.empty_like(anchor)),
)
push = _define(
    "push(Tensor ticket, Tensor gradient, Tensor anchor) -> Tensor",
    _push,
    lambda ticket, gradient, anchor: torch.empty_like(anchor),
)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: object) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.set_materialize_grads(False)


def _give_back(ctx: Any, gradient: Tensor | None, anchor: Tensor | None) -> tuple[Any, ...]:
    anchor = torch.zeros((), device="cpu") if anchor is None else anchor
    if gradient is not None:
        anchor = push(*ctx.saved_tensors, gradient, anchor)
    return None, anchor, None, None, None


torch.library.register_autograd(
    "eyecatch::borrow", _give_back, setup_context=_remember, lib=_library
)

SENDS, RECEIVES = (send, push), (receive, borrow)
