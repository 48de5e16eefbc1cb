"""`extract`, and the switch that turns it off."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from itertools import count
from types import FunctionType
from typing import Any, TypeVar, overload
from weakref import finalize

import torch
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.exc import FailOnRecompileLimitHit, TorchDynamoException
from torch._functorch._aot_autograd.utils import make_boxed_func
from torch.fx import GraphModule

from eyecatch.graph import tracing
from eyecatch.graph.calls import Call
from eyecatch.graph.declaring import Link, extracting
from eyecatch.graph.ops import new_anchor
from eyecatch.graph.ordering import Overlap
from eyecatch.graph.refusals import is_own_error, refusal
from eyecatch.graph.sites import Place, Site
from eyecatch.graph.state import Watch

MOST_VERSIONS = 32
INDUCTOR = {
    "post_grad_custom_post_pass": Overlap(),
    "reorder_for_peak_memory": False,
    # Inductor's own generator would draw other numbers than eager code does.
    "fallback_random": True,
}

T = TypeVar("T", bound=Callable[..., Any])
Compiler = Callable[[GraphModule, list[Any]], Callable[..., Any]]

_eager = ContextVar("eager", default=os.environ.get("EYECATCH_GRAPH") == "eager")
_running: ContextVar[tuple[Call, dict[str, Any]]] = ContextVar("running")
_numbers = count()


@contextmanager
def eager(on: bool = True) -> Iterator[None]:
    """Run extracted functions as plain Python, for a debugger. So does `EYECATCH_GRAPH=eager`."""
    before = _eager.set(on)
    try:
        yield
    finally:
        _eager.reset(before)


def _whole(function: Callable[..., Any], link: Link, args: Any, kwargs: Any) -> Any:
    # The tracer finds the link here, so it must be live until the end.
    return function(*args, **kwargs), len(link)


class Program:
    """A function, its compiled versions, and the sites of their host programs."""

    def __init__(
        self, function: Callable[..., Any], compiler: Compiler, *, runs: bool = True
    ) -> None:
        self.function, self._compiler, self._runs = function, compiler, runs
        self.graphs = 0
        """How many have been compiled: one, and one more each time that an assumption broke."""
        source = inspect.unwrap(function.forward if isinstance(function, nn.Module) else function)
        code, name = getattr(source, "__code__", None), getattr(source, "__name__", "function")
        self.place = (
            Place(code.co_filename, code.co_firstlineno, name) if code else Place("", 0, name)
        )
        # Dynamo keeps its versions by code object, so each program needs one of its own.
        self._code = _whole.__code__.replace(co_name=f"{name}_graph_{next(_numbers)}")
        self.sites: list[Site] = tracing.SITES.setdefault(self._code.co_name, [])
        finalize(self, tracing.SITES.pop, self._code.co_name)
        whole = FunctionType(self._code, globals())
        self._compiled = torch.compile(  # type: ignore[call-overload]
            whole, fullgraph=True, backend=self._compile, recompile_limit=MOST_VERSIONS
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = Call(self.sites)
        # The hook also keeps the call alive, for as long as autograd can reach the anchor.
        (anchor := new_anchor()).register_hook(lambda gradient: call.finish())
        link = {"token": call.token(), "anchor": anchor}
        frame = {"function": self.function, "link": link, "args": args, "kwargs": kwargs}
        before = _running.set((call, frame))
        try:
            return self._compiled(*frame.values())[0]
        except (TorchDynamoException, FailOnRecompileLimitHit) as error:
            refused = refusal(error, self.place)
            if not is_own_error(error) or not self._runs:
                raise refused from error
        finally:
            _running.reset(before)
        # Nothing has run yet, so plain Python can do the effects up to the error, and raise it.
        with eager():
            self.function(*args, **kwargs)
        raise refused

    def _compile(self, graph: GraphModule, inputs: list[Any]) -> Callable[..., Any]:
        watch = Watch(graph, self.sites, self._code, globals())
        compiled = self._compiler(graph, inputs)
        self.graphs += 1

        def run(*given: Any) -> Any:
            call, frame = _running.get()
            call.read = {read: read.value(frame) for read in watch.reads}
            before = watch.marks(frame, given)
            try:
                outputs = compiled(*given)
            finally:
                call.finish()
            if call.touched:
                watch.check(before, frame, given, self.place)
            return outputs

        return run


def fused(graph: GraphModule, inputs: list[Any]) -> Callable[..., Any]:
    from torch._inductor.compile_fx import compile_fx  # Slow to import.

    compiled: Any = compile_fx(graph, inputs, config_patches=INDUCTOR)
    return compiled  # type: ignore[no-any-return]


def unfused(seen: Callable[[GraphModule], object] = id) -> Compiler:
    """Return a compiler that only orders a graph's operations, and shows the result to `seen`."""

    def order(graph: GraphModule, inputs: list[Any]) -> Any:
        Overlap()(graph.graph)
        graph.recompile()
        seen(graph)
        return make_boxed_func(graph.forward)

    return aot_autograd(fw_compiler=order, keep_inference_input_mutations=True)


class ExtractedModule(nn.Module):
    """Runs a module as one graph. The module and its weights are the caller's own, unchanged."""

    def __init__(self, module: nn.Module, fuse: bool) -> None:
        super().__init__()
        self.module, self.fuse = module, fuse
        self.forward = _extract_function(module, fuse)
        self.program: Program = self.forward.program  # type: ignore[attr-defined]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.module, self.fuse)


@overload
def extract(target: nn.Module, /, *, fuse: bool = True) -> ExtractedModule: ...
@overload
def extract(target: T, /, *, fuse: bool = True) -> T: ...
@overload
def extract(*, fuse: bool = True) -> Callable[[T], T]: ...
def extract(target: Any = None, /, *, fuse: bool = True) -> Any:
    """Run a function, a method, a module or a module's class as one compiled graph.

    Its prints, logs and `host` functions run beside it. Without `fuse`, the graph's operations run
    one by one: that needs no C++ compiler and little time to start, and gains only the overlap.
    """
    if target is None:
        return partial(extract, fuse=fuse)
    if isinstance(target, nn.Module):
        return ExtractedModule(target, fuse)
    if isinstance(target, type) and issubclass(target, nn.Module):
        target.forward = _extract_function(target.forward, fuse)
        return target
    return _extract_function(target, fuse)


def _extract_function(function: Callable[..., Any], fuse: bool) -> Callable[..., Any]:
    program = Program(function, fused if fuse else unfused())

    @wraps(function, updated=())
    def extracted(*args: Any, **kwargs: Any) -> Any:
        if extracting() or _eager.get():
            return function(*args, **kwargs)
        return program(*args, **kwargs)

    extracted.program = program  # type: ignore[attr-defined]
    return extracted
