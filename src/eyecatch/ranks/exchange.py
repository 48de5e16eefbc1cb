"""All traffic between ranks, counted as it leaves."""

import json
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

CONTROL = "control"


class Parcel(NamedTuple):
    """Rows for all ranks, one rank's after another's."""

    rows: Tensor
    counts: Sequence[int]
    """How many go to each rank."""
    expected: Sequence[int]
    """How many will come from each."""
    kind: str


@dataclass(eq=False)
class Exchange:
    """One rank's end. Every rank makes the same calls in the same order. A lone one sends nothing.

    Tensors on the CPU go through gloo, and those on a GPU through NCCL.
    """

    rank: int = 0
    ranks: int = 1
    local_rank: int = 0
    """Among the ranks of this machine."""
    sent: Counter[str] = field(default_factory=Counter)
    """Bytes that went to other ranks, by kind."""
    limit: timedelta | None = None
    """On a call, for the transport itself."""
    calls: int = 0
    waiting_since: float | None = None
    """When the present call began, by the monotonic clock."""
    on_broken: Callable[[RuntimeError], object] = lambda error: None
    """Is told when a connection fails, and may end the process."""
    last_words: Callable[[str], str] = lambda cause: cause
    """Is told why all ranks are about to end, and returns what to tell the user."""

    @property
    def leads(self) -> bool:
        """Whether this is rank 0, which alone stores and reports."""
        return self.rank == 0

    def trade(self, *parcels: Parcel) -> list[Tensor]:
        """Return the rows that come for each parcel, by sender. Parcels share one type and device.

        They travel together, since every round makes all ranks wait for the slowest.
        """
        if self.ranks == 1:
            return [parcel.rows for parcel in parcels]
        for rows, counts, _, kind in parcels:
            self.sent[kind] += (len(rows) - counts[self.rank]) * rows[:1].nbytes
        widths = [math.prod(parcel.rows.shape[1:]) for parcel in parcels]
        outgoing = np.array([parcel.counts for parcel in parcels]).T * widths
        incoming = np.array([parcel.expected for parcel in parcels]).T * widths
        pieces = zip(*(parcel.rows.split([*parcel.counts]) for parcel in parcels), strict=True)
        sent = torch.cat([piece.flatten() for for_rank in pieces for piece in for_rank])
        received = self._all_to_all(sent, outgoing.sum(1).tolist(), incoming.sum(1).tolist())
        parts = received.split(incoming.ravel().tolist())
        return [
            torch.cat(parts[place :: len(parcels)]).view(sum(expected), *rows.shape[1:])
            for place, (rows, _, expected, _) in enumerate(parcels)
        ]

    def swap(self, rows: Tensor, kind: str = CONTROL) -> Tensor:
        """Send row `r` of `[ranks, size]` to rank `r`, and return the rows that came, by sender."""
        if self.ranks == 1:
            return rows
        self.sent[kind] += rows[1:].nbytes
        return self._all_to_all(rows.contiguous(), [1] * self.ranks, [1] * self.ranks)

    def collect(self, values: Tensor, kind: str = CONTROL) -> Tensor:
        """Map `[size]` to `[ranks, size]`, which has every rank's."""
        return self.swap(values.expand(self.ranks, -1), kind)

    def deal(self, rows: Tensor, counts: Sequence[int], kind: str = CONTROL) -> list[Tensor]:
        """Send the next `counts[r]` rows to each rank `r`, and return what each rank sent."""
        expected = self.swap(torch.tensor(counts)[:, None], kind).view(-1).tolist()
        return [*self.trade(Parcel(rows, counts, expected, kind))[0].split(expected)]

    def anyone(self, *wishes: bool) -> list[bool]:
        """Return, for each wish, whether any rank has it."""
        if self.ranks == 1:
            return [*wishes]
        return self.collect(torch.tensor(wishes, dtype=torch.uint8)).any(0).bool().tolist()

    def sum_gradients(self, gradients: Sequence[Tensor], dtype: torch.dtype) -> None:
        """Add up, in place, the gradients of weights that all ranks have. They go as `dtype`."""
        if self.ranks == 1:
            return
        sizes = [each.numel() for each in gradients]
        sizes.append(-sum(sizes) % self.ranks)
        flat = gradients[0].new_empty(sum(sizes), dtype=dtype)
        for gradient, part in zip(gradients, flat.split(sizes), strict=False):
            part.copy_(gradient.flatten())
        parts = self._add_up(flat, "dense gradients").split(sizes)
        for gradient, part in zip(gradients, parts, strict=False):
            gradient.copy_(part.view_as(gradient))

    def gather(self, value: Any) -> list[Any]:
        """Return every rank's value, which is anything that JSON can hold."""
        if self.ranks == 1:
            return [value]
        text = _as_tensor(json.dumps(value).encode())
        texts = self.deal(text.repeat(self.ranks), [len(text)] * self.ranks)
        return [json.loads(each.numpy().tobytes()) for each in texts]

    def announce(self, value: Any) -> Any:
        """Return the leader's value."""
        return self.gather(value if self.leads else None)[0]

    def send(self, content: bytes, rank: int, kind: str) -> None:
        """Hand something large to one rank, which calls `receive`. The others take no part."""
        with self._waiting(together=False):
            dist.send(torch.tensor([len(content)]), rank)
            dist.send(_as_tensor(content), rank)
        self.sent[kind] += len(content)

    def receive(self, rank: int) -> bytes:
        with self._waiting(together=False):
            dist.recv(size := torch.tensor([0]), rank)
            dist.recv(content := torch.empty(int(size), dtype=torch.uint8), rank)
        return content.numpy().tobytes()

    @contextmanager
    def counted_as(self, kind: str) -> Iterator[None]:
        """Count all that the block sends under one kind."""
        before, self.sent = self.sent, Counter()
        yield
        before[kind] += self.sent.total()
        self.sent = before

    def _add_up(self, values: Tensor, kind: str) -> Tensor:
        """Have each rank sum a slice and hand it round, so that all get the same bits.

        Over gloo, that is quicker than `all_reduce`.
        """
        if self.ranks > 2:
            return self.collect(self.swap(values.view(self.ranks, -1), kind).sum(0), kind).view(-1)
        # A pair sends no more by trading the whole, and saves a round.
        counts = [len(values) * self.rank, len(values) * (1 - self.rank)]
        self.sent[kind] += values.nbytes
        return self._all_to_all(values, counts, counts).add_(values)

    def _all_to_all(self, rows: Tensor, counts: list[int], expected: list[int]) -> Tensor:
        received = rows.new_empty(sum(expected), *rows.shape[1:])
        with self._waiting():
            group = self._nccl if rows.is_cuda else None
            dist.all_to_all_single(received, rows, expected, counts, group)
            if rows.is_cuda:
                # NCCL only queues the call. A wait must be where the watch can see it.
                torch.cuda.current_stream().synchronize()
        return received

    @cached_property
    def _nccl(self) -> Any:
        return dist.new_group(backend="nccl", timeout=self.limit)

    @contextmanager
    def _waiting(self, *, together: bool = True) -> Iterator[None]:
        self.calls, self.waiting_since = self.calls + together, time.monotonic()
        try:
            yield
        except RuntimeError as error:
            self.on_broken(error)
            raise
        self.waiting_since = None


def _as_tensor(content: bytes) -> Tensor:
    return torch.from_numpy(np.frombuffer(content, np.uint8).copy())
