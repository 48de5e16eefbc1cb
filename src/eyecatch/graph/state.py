"""State that both programs can reach.

They run side by side, the graph reads Python's state as it was when the call began, and its own
changes to that are made at the end. So neither may change what the other can read.
"""

import re
from collections.abc import Sequence
from types import CodeType, ModuleType
from typing import Any

from torch import Tensor
from torch._dynamo.eval_frame import _debug_get_cache_entry_list
from torch._dynamo.source import (
    FloatTensorSource,
    NumpyTensorSource,
    RandomValueSource,
    TensorPropertySource,
)
from torch._guards import CompileContext
from torch.fx import GraphModule, Node

from eyecatch.graph import ops
from eyecatch.graph.refusals import ExtractionError
from eyecatch.graph.sites import Frame, Place, Read, Site


def refuse_unseen_changes(output: Any, site: Site) -> None:
    """Refuse a call that could read a Python object which the graph has changed so far."""
    effects, reach = output.side_effects, site.reach
    for key, var in effects.id_to_variable.items():
        if not effects.is_modified(var):
            continue
        # A module's globals are told apart by name. Those of no module have a dict instead.
        if isinstance(getattr(var, "value", None), ModuleType) or "__unnamed_scope" in str(
            var.source
        ):
            seen = bool(effects.store_attr_mutations.get(var, {}).keys() & reach.names)
        else:
            seen = key in reach.objects
        if seen:
            raise _unseen(site, "a Python value")


def _unseen(site: Site, what: str) -> ExtractionError:
    return ExtractionError.at(
        site.place,
        f"the graph changes {what} that {site.name} can reach, and might see unchanged",
        "Send the host the values that it needs as arguments, and not the object that has them.",
    )


class Watch:
    """For one compiled version: finds out whether the host has changed what the graph reads."""

    def __init__(
        self, graph: GraphModule, sites: Sequence[Site], code: CodeType, scope: Frame
    ) -> None:
        used = [
            sites[node.args[1]]
            for node in graph.graph.find_nodes(op="call_function", target=ops.send)
        ]
        inputs = graph.graph.find_nodes(op="placeholder")
        self.reads = [read for site in used for read in site.reads]
        """What the host is handed from outside the graph."""
        self._code, self._version = code, CompileContext.current_compile_id()
        self._reads: list[Read] = []
        self._tensors: dict[int, bool] = {}
        for place, node in enumerate(inputs):
            real = node.meta["grapharg"].example
            reaching = [site for site in used if isinstance(real, Tensor) and site.reach.has(real)]
            if isinstance(real, Tensor) and not _is_written(node):
                self._tensors[place] = bool(reaching)
            elif reaching:
                raise _unseen(reaching[0], "a tensor")
        loud = [place for place, site in enumerate(used) if not site.quiet]
        if not loud:
            self._tensors = {}
            return
        self._reads = [read for site in used[loud[0] + 1 :] for read in site.reads]
        self._reads += [Read(_origin(node), scope) for node in inputs if _origin(node)]

    def marks(self, frame: Frame, inputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Return what is to be compared, before a call and after it."""
        tensors = [_mark(inputs[place], reached) for place, reached in self._tensors.items()]
        return tensors, [read.value(frame) for read in self._reads]

    def check(
        self, before: tuple[list[Any], list[Any]], frame: Frame, inputs: Sequence[Any], place: Place
    ) -> None:
        entries = _debug_get_cache_entry_list(self._code)
        holds = all(e.guard_manager.check(frame) for e in entries if e.compile_id == self._version)
        tensors, values = self.marks(frame, inputs) if holds else before
        same = zip(before[0], tensors, strict=True)
        changed = any(not a.equal(b) if isinstance(a, Tensor) else a != b for a, b in same)
        if changed or not holds or not all(map(_is_same, before[1], values)):
            raise ExtractionError.at(
                place,
                f"a host function changed {'a tensor' if changed else 'a Python value'} that the "
                "graph also reads, so its result can't be trusted",
                "Have a @graph.host function read it too, and return what the graph needs.",
            )


def _origin(node: Node) -> Any:
    """Return where an input comes from, unless it is a size, which follows from its tensor."""
    source = node.meta["grapharg"].source
    source = source.base if isinstance(source, FloatTensorSource | NumpyTensorSource) else source
    return None if isinstance(source, TensorPropertySource | RandomValueSource) else source


def _mark(tensor: Tensor, reached: bool) -> object:
    if not tensor.is_inference():
        return tensor._version
    # Torch doesn't count the changes of these.
    return tensor.clone().nan_to_num_() if reached else None


def _is_same(one: object, other: object) -> bool:
    return one is other or (isinstance(one, int | float | str) and one == other)


def _is_written(node: Node) -> bool:
    """Whether the graph itself changes an input. Tracing did the same to its stand-in."""
    example = node.meta["example_value"]
    if not isinstance(example, Tensor):
        return False
    # These kernels update their running statistics without saying so.
    norms = (
        each.args for each in node.users if re.search("(batch|instance)_norm", str(each.target))
    )
    normed = any(node in args[1:3] and True in args[5:6] for args in norms)
    return normed or (not example.is_inference() and example._version > 0)
