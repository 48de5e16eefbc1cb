"""The host program as it runs: what each send sets off, and what each receive waits for."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from eyecatch.graph.refusals import ExtractionError
from eyecatch.graph.sites import Arguments, Modes, Read, Site, copy_for_host, fill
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

    def __init__(self, sites: Sequence[Site]) -> None:
        self.sites, self.number = sites, next(_numbers)
        self.read: Mapping[Read, object] = {}
        self._inference = torch.is_inference_mode_enabled()
        self.touched = False
        """Whether a host function has run, which may have changed anything."""
        self._worker, self._perform = Worker.own(), performing.get()
        self._answers: list[tuple[Site, Future[Any]]] = []
        """Of the host functions. A print has no answer."""
        self._lent: dict[int, tuple[Site, list[Tensor]]] = {}
        self._error: BaseException | None = None
        _calls[self.number] = self

    @staticmethod
    def of(token: Tensor) -> "Call":
        return _calls[token.tolist()[0]]

    def token(self) -> Tensor:
        """Return what names this call to the graph, and its latest host function's answer."""
        return torch.from_numpy(np.array([self.number, len(self._answers) - 1]))

    def send(self, index: int, tensors: Sequence[Tensor]) -> None:
        """Queue a site's call on copies of the tensors, whose buffers the graph will use again."""
        site, (copies, arrivals) = self.sites[index], _copy(tensors)
        if site.backward:
            self._lent[len(self._answers)] = site, copies
        self._queue(site, partial(self._carry_out, site, copies, arrivals, False))

    def push(self, ticket: Tensor, gradient: Tensor) -> None:
        """Queue the `backward` of the send that gave `ticket`."""
        (site, sent), (copies, arrivals) = self._lent[ticket.tolist()[1]], _copy([gradient])
        self._queue(site, partial(self._carry_out, site, sent + copies, arrivals, True))

    def _queue(self, site: Site, work: Callable[[], Any]) -> None:
        effect: Callable[[], Any] = partial(copy_context().run, work)
        if site.quiet:
            self._worker.add(effect, now=False)
            return
        answer, begun = Future[Any](), threading.Event()
        idle = not self._answers or self._answers[-1][1].done()
        self.touched = True
        if not site.overlap:
            self._wait()
            self._answers.append((site, answer))
            answer.set_result(effect())
            return
        self._answers.append((site, answer))
        self._worker.add(begun.set, now=False)
        self._worker.add(lambda: answer.set_result(effect()), now=True)
        # Fused CPU kernels hold Python's lock, so a host that hadn't begun would wait them out.
        if idle:
            begun.wait()

    def receive(self, ticket: Tensor) -> tuple[Site, Any]:
        """Wait for the answer to the send that gave `ticket`."""
        site, answer = self._answers[ticket.tolist()[1]]
        with self._stopping_on_interrupt():
            result = answer.result()
        if self._error:
            raise self._error
        return site, result

    def finish(self) -> None:
        """Wait for all effects so far, and raise what the host raised. Later ones were skipped."""
        self._wait()
        self._answers.clear()
        error, self._error = self._error, None
        if error:
            raise error

    def _wait(self) -> None:
        with self._stopping_on_interrupt():
            if self._answers:
                self._answers[-1][1].result()
            self._worker.flush()

    @contextmanager
    def _stopping_on_interrupt(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt as stop:
            self._error = stop
            raise

    def _carry_out(
        self, site: Site, tensors: list[Tensor], arrivals: list[Any], backward: bool
    ) -> Any:
        if self._error:
            return None
        try:
            for arrival in arrivals:
                arrival.synchronize()
            made: list[Any] = []
            arguments = fill(site.template, tensors, self.read, made)
            if site.quiet:
                return self._perform(site, None, arguments)
            # An output that played no part in the loss is given zeros, where eager code has none.
            if backward and not tensors[-1].any():
                return None
            before = _contents(made)
            with (Modes() if backward else site.modes).applied(inference=self._inference):
                result = self._perform(site, tensors[-1] if backward else None, arguments)
            if _contents(made) != before:
                raise ExtractionError.at(
                    site.place,
                    f"{site.name} changed its copy of a list or a dict that the graph made",
                    "Return the values, or fill one that was made outside the extracted function.",
                )
            return result
        except BaseException as error:
            self._error = error
            return None


def _copy(tensors: Sequence[Tensor]) -> tuple[list[Tensor], list[Any]]:
    """Return copies on the CPU, and the events that say when those from a GPU have arrived."""
    copies = [copy_for_host(each, waiting=not each.is_cuda) for each in tensors]
    gpus = {each.device for each in tensors if each.is_cuda}
    return copies, [torch.cuda.current_stream(gpu).record_event() for gpu in gpus]


def _contents(containers: list[Any]) -> list[list[int]]:
    listed = ([*each, *each.values()] if isinstance(each, dict) else each for each in containers)
    return [list(map(id, each)) for each in listed]
