"""Finds a torch model's graph by running it once. Any Python in `forward` will do."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from eyecatch.errors import EyecatchError
from eyecatch.tracking.graphs import INPUT, OUTPUT, Graph, Node, Use


def trace(model: nn.Module, call: Callable[[], object]) -> Graph:
    """Follow `call`, which runs `model`. It leaves modes, statistics and random state alone."""
    if any(isinstance(module, torch.jit.ScriptModule) for module in model.modules()):
        raise EyecatchError(
            "a TorchScript module can't be followed.",
            "Record the graph before scripting the model.",
        )
    tracer = _Tracer(model)
    with ExitStack() as stack:
        for name, module in model.named_modules():
            stack.callback(setattr, module, "training", module.training)
            module.training = False
            # A parametrization computes a layer's weights, and is no step of the data's.
            if "parametrizations" in name.split("."):
                continue
            stack.enter_context(module.register_forward_pre_hook(tracer.enter, with_kwargs=True))
            stack.enter_context(module.register_forward_hook(tracer.leave, with_kwargs=True))
        gpus = {each.device.index for each in model.parameters() if each.is_cuda}
        with torch.random.fork_rng(devices=gpus), torch.no_grad(), tracer:
            result = call()
    # Counted last, since a lazy module has no weights until it is called.
    for module in model.modules():
        made = (each for each in module.parameters() if not nn.parameter.is_lazy(each))
        tracer.nodes[id(module)].parameters = sum(each.numel() for each in made)
    edges = tracer.edges | {(source, OUTPUT) for source in tracer.sources_of(result)}
    return Graph(nodes=list(tracer.nodes.values()), edges=sorted(edges))


class _Tracer(TorchFunctionMode):
    """Marks each tensor with the modules that it last came from."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.nodes = {
            id(module): Node(
                name=name,
                kind=type(module).__name__,
                parent=name.rpartition(".")[0] if name else None,
                parameters=0,
            )
            for name, module in model.named_modules()
        }
        self.edges: set[tuple[str, str]] = set()
        self._sources = WeakIdKeyDictionary()
        for own in (*model.parameters(), *model.buffers()):
            self._sources[own] = frozenset()
        self._calls = 0
        self._open: list[tuple[int, frozenset[str]]] = []

    def sources_of(self, value: object) -> frozenset[str]:
        found = (self._sources.get(tensor, frozenset([INPUT])) for tensor in _tensors(value))
        return frozenset().union(*found)

    def enter(self, module: nn.Module, args: Any, kwargs: Any) -> None:
        self._calls += 1
        self._open.append((self._calls, self.sources_of((args, kwargs))))

    def leave(self, module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        node, (calls, sources) = self.nodes[id(module)], self._open.pop()
        node.uses.append(Use(inputs=_shapes((args, kwargs)), outputs=_shapes(output)))
        if calls == self._calls:
            self.edges |= {(source, node.name) for source in sources}
            self._mark(output, frozenset([node.name]))

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        sources = self.sources_of((args, kwargs))
        result = func(*args, **kwargs or {})
        self._mark(args[0] if func is Tensor.__setitem__ else result, sources)
        return result

    def _mark(self, value: object, sources: frozenset[str]) -> None:
        for tensor in _tensors(value):
            self._sources[tensor] = sources


def _tensors(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors(each)
    elif is_dataclass(value) and not isinstance(value, type):
        yield from _tensors([getattr(value, field.name) for field in fields(value)])


def _shapes(value: object) -> list[list[int]]:
    return [list(tensor.shape) for tensor in _tensors(value)]
