"""The host program as it runs: what each send sets off, and what each receive waits for."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from eyecatch.graph.sites import Arguments, Site, fill
from eyecatch.graph.worker import Worker

Perform = Callable[[Site, Tensor | None, Arguments], Any]
"""Carries out a site's call, or with a gradient its `backward`."""


def perform_here(site: Site, gradient: Tensor | None, arguments: Arguments) -> Any:
    args, kwargs = arguments
    if gradient is None:
        return site.function(*args, **kwargs)
    assert site.backward
    return site.backward(gradient, *args, **kwargs)


performing: ContextVar[Perform] = ContextVar("performing", default=perform_here)

_calls: WeakValueDictionary[int, "Call"] = WeakValueDictionary()
_numbers = count()


class Call:
    """One call of an extracted function. It lives for as long as its gradients may be asked for."""

    def __init__(self, sites: Sequence[Site], given: Arguments) -> None:
        self.sites, self.given, self.number = sites, given, next(_numbers)
        self.touched = False
        """Whether a host function has run, which may have changed anything."""
        self._worker, self._perform = Worker.own(), performing.get()
        self._answers: list[tuple[Site, Future[Any]]] = []
        """Of the host functions. A print has no answer."""
        self._error: BaseException | None = None
        _calls[self.number] = self

    @staticmethod
    def of(token: Tensor) -> "Call":
        return _calls[token.tolist()[0]]

    def token(self) -> Tensor:
        """Return what names this call to the graph, and its latest host function's answer."""
        return torch.from_numpy(np.array([self.number, len(self._answers) - 1]))

    def send(self, index: int, tensors: Sequence[Tensor], gradient: Tensor | None = None) -> None:
        """Queue a site's call on copies of the tensors, whose buffers the graph will use again."""
        site, sent = self.sites[index], [*tensors, *([] if gradient is None else [gradient])]
        copies = [each.detach().to("cpu", copy=True, non_blocking=each.is_cuda) for each in sent]
        gpus = {each.device for each in sent if each.is_cuda}
        arrivals = [torch.cuda.current_stream(gpu).record_event() for gpu in gpus]
        work = partial(self._carry_out, site, copies, arrivals, gradient is not None)
        effect: Callable[[], Any] = partial(copy_context().run, work)
        if site.quiet:
            self._worker.add(effect, now=False)
            return
        answer, begun = Future[Any](), threading.Event()
        idle = not self._answers or self._answers[-1][1].done()
        self._answers.append((site, answer))
        self.touched = True
        self._worker.add(begun.set, now=False)
        self._worker.add(lambda: answer.set_result(effect()), now=True)
        # Fused CPU kernels hold Python's lock, so a host that hadn't begun would wait them out.
        if idle:
            begun.wait()

    def receive(self, ticket: Tensor) -> tuple[Site, Any]:
        """Wait for the answer to the send that gave `ticket`."""
        site, answer = self._answers[ticket.tolist()[1]]
        result = answer.result()
        if self._error:
            raise self._error
        return site, result

    def finish(self) -> None:
        """Wait for all effects so far, and raise what the host raised. Later ones were skipped."""
        try:
            if self._answers:
                self._answers[-1][1].result()
            self._worker.flush()
        except KeyboardInterrupt as stop:
            self._error = stop
            raise
        self._answers.clear()
        error, self._error = self._error, None
        if error:
            raise error

    def _carry_out(
        self, site: Site, tensors: list[Tensor], arrivals: list[Any], backward: bool
    ) -> Any:
        if self._error:
            return None
        try:
            for arrival in arrivals:
                arrival.synchronize()
            arguments = fill(site.template, tensors, self.given)
            return self._perform(site, tensors[-1] if backward else None, arguments)
        except BaseException as error:
            self._error = error
            return None
