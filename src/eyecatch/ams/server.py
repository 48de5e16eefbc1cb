"""The server that trains, and the frozen one that scores. Every rank is one."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from eyecatch.ams.features import OwnFeatures
from eyecatch.ams.routes import ROWS, Ids, Route
from eyecatch.ams.tables import TableLayout
from eyecatch.data import RawFeatures
from eyecatch.ranks.exchange import Exchange

EMBEDDED_AT_ONCE = 1024
# Without it, a row's first step is full size however slight its evidence, and rare ids overfit.
DAMPING = 2.0


class Server(Protocol):
    """What a model's caller may ask, on all ranks at once."""

    def fetch(self, ids: Ids, items: Ids) -> tuple[Tensor, dict[str, Tensor]]:
        """Return `[ids, width]` of the tables' matrix, and each tower's `[items, dim]`.

        Both are sorted and distinct. Items are catalogue indices, and one with no raw features
        gets zeros.
        """


@dataclass(frozen=True)
class FrozenServer:
    """Answers from finished tables, and from tower outputs that were computed once per item."""

    vectors: Tensor
    outputs: Mapping[str, Tensor]
    exchange: Exchange = field(default_factory=Exchange)

    def fetch(self, ids: Ids, items: Ids) -> tuple[Tensor, dict[str, Tensor]]:
        route = _route(self.exchange, ids, items, self.outputs)
        shares = {ROWS: self.vectors, **self.outputs}
        answer = route.answer({k: _take(shares[k], asked) for k, asked in route.asked.items()})
        return answer.pop(ROWS), answer


class _Loan(NamedTuple):
    """Vectors that are out with the workers for one step."""

    route: Route
    served: dict[str, Tensor]
    """What this rank computed, as a server."""
    received: dict[str, Tensor]
    """What it got, as a worker. The loss's gradient stops here."""


class TrainingServer:
    """Owns a share of the id rows and raw features. A step costs the same for any catalogue."""

    def __init__(
        self,
        layout: TableLayout,
        towers: nn.ModuleDict,
        features: Mapping[str, RawFeatures],
        exchange: Exchange,
        *,
        seed: int,
        device: torch.device,
    ) -> None:
        self.layout, self.towers, self.exchange, self.device = layout, towers, exchange, device
        self.vectors = layout.initial_vectors(seed).to(device)
        self.squares = torch.zeros(len(self.vectors), device=device)
        self.raw = {
            name: OwnFeatures(features[name], exchange.rank, exchange.ranks, device)
            for name in towers
        }
        self.counts: Counter[str] = Counter()
        """Items that this rank `embedded`, and those whose outputs it `fetched` from others."""
        self.gradient = self.vectors[:0]
        """Of the rows that the last step moved."""
        self._loan: _Loan

    def fetch(self, ids: Ids, items: Ids) -> tuple[Tensor, dict[str, Tensor]]:
        """Lend vectors for one step, which `update` ends."""
        route = _route(self.exchange, ids, items, self.raw)
        served = {ROWS: _take(self.vectors, route.asked[ROWS])}
        remote = items[items % self.exchange.ranks != self.exchange.rank]
        for name, tower in self.towers.items():
            served[name], embedded = self._run_tower(tower, name, route.asked[name])
            self.counts.update(embedded=embedded, fetched=self.raw[name].count(remote))
        received = route.answer({kind: each.detach() for kind, each in served.items()})
        self._loan = _Loan(route, served, {k: v.requires_grad_() for k, v in received.items()})
        return received.pop(ROWS), received

    def update(self, lr: float) -> None:
        """Take back the gradients of all that was lent, once the loss has given them.

        The rows move by row-wise Adagrad, and no others do. The towers only get their gradients.
        """
        route, served, received = self._loan
        # A worker with nothing to say still takes its turn.
        own = {k: torch.zeros_like(v) if v.grad is None else v.grad for k, v in received.items()}
        gradients = route.give_back(own)
        rows, gradient = served.pop(ROWS), gradients.pop(ROWS)
        self.gradient = gradient
        index = torch.from_numpy(route.asked[ROWS]).to(self.device)
        squares = self.squares.index_select(0, index) + gradient.square().mean(1)
        self.squares.index_copy_(0, index, squares)
        rows.addcdiv_(gradient, squares.sqrt_().add_(DAMPING)[:, None], value=-lr)
        self.vectors.index_copy_(0, index, rows)
        for name, outputs in served.items():
            outputs.backward(gradients[name])

    @torch.no_grad()
    def freeze(self, towers: nn.ModuleDict) -> FrozenServer:
        """Run `towers` over all items that this rank owns. The tables are shared, not copied."""
        outputs = {}
        for name, tower in towers.items():
            size = len(self.raw[name])
            for start in range(0, size or 1, EMBEDDED_AT_ONCE):
                owned = np.arange(start, min(start + EMBEDDED_AT_ONCE, size))
                part, _ = self._run_tower(tower, name, owned)
                if not start:
                    outputs[name] = part.new_empty(size, part.shape[1])
                outputs[name][start : start + len(part)] = part
        return FrozenServer(self.vectors, outputs, self.exchange)

    def state(self) -> dict[str, Tensor]:
        """Return views of this rank's rows of all that a later step needs."""
        split = self.layout.split
        return split(self.vectors, "tables.") | split(self.squares, "squares.")

    def _run_tower(self, tower: nn.Module, modality: str, owned: Ids) -> tuple[Tensor, int]:
        """Return `[owned, dim]`, and how many of those have raw features."""
        raw, which = self.raw[modality].gather(owned)
        raw = raw.to(self.device)
        found = tower(raw if torch.is_autocast_enabled(self.device.type) else raw.float())
        places = torch.from_numpy(which).to(self.device)
        outputs = found.new_zeros(len(owned), found.shape[1])
        return outputs.index_copy_(0, places, found[: len(which)]), len(which)


def _route(exchange: Exchange, ids: Ids, items: Ids, modalities: Iterable[str]) -> Route:
    return Route(exchange, {ROWS: ids} | dict.fromkeys(modalities, items))


def _take(matrix: Tensor, ids: Ids) -> Tensor:
    return matrix.index_select(0, torch.from_numpy(ids).to(matrix.device))
