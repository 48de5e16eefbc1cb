"""The server that trains, and the frozen one that scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from eyecatch.ams.exchange import Exchange
from eyecatch.ams.features import OwnFeatures
from eyecatch.ams.tables import TableLayout
from eyecatch.data import RawFeatures

EMBEDDED_AT_ONCE = 1024
# Without it, a row's first step is full size however slight its evidence, and rare ids overfit.
DAMPING = 2.0


class Server(Protocol):
    """What a model's caller may ask. Ids are sorted and distinct."""

    def rows(self, ids: NDArray[np.int64]) -> Tensor:
        """Return `[ids, width]` of the tables' matrix."""

    def embed(self, modality: str, items: NDArray[np.int64]) -> Tensor:
        """Return the tower's `[items, dim]` for catalogue indices. Zeros for items without any."""


@dataclass(frozen=True)
class FrozenServer:
    """Answers from finished tables, and from tower outputs that were computed once per item."""

    vectors: Tensor
    outputs: Mapping[str, Tensor]

    def rows(self, ids: NDArray[np.int64]) -> Tensor:
        return _take(self.vectors, ids)

    def embed(self, modality: str, items: NDArray[np.int64]) -> Tensor:
        return _take(self.outputs[modality], items)


class TrainingServer:
    """Owns the id rows and the raw features. A step costs the same for any size of catalogue."""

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
        self.raw = {name: OwnFeatures(features[name], 0, 1, device) for name in towers}
        self._lent: tuple[NDArray[np.int64], Tensor] | None = None

    def rows(self, ids: NDArray[np.int64]) -> Tensor:
        """Lend rows for one step, which `update` ends."""
        route = self.exchange.route(ids)
        vectors = _take(self.vectors, route.asked).requires_grad_()
        self._lent = route.asked, vectors
        return route.answer(vectors)

    def embed(self, modality: str, items: NDArray[np.int64]) -> Tensor:
        route = self.exchange.route(items)
        return route.answer(self._run_tower(self.towers[modality], modality, route.asked))

    @torch.no_grad()
    def update(self, lr: float) -> None:
        """Move the rows that were lent, and no others, by row-wise Adagrad on a summed loss."""
        if self._lent is None or (gradient := self._lent[1].grad) is None:
            return
        (ids, vectors), self._lent = self._lent, None
        index = torch.from_numpy(ids).to(self.device)
        squares = self.squares.index_select(0, index) + gradient.square().mean(1)
        self.squares.index_copy_(0, index, squares)
        vectors.addcdiv_(gradient, squares.sqrt_().add_(DAMPING)[:, None], value=-lr)
        self.vectors.index_copy_(0, index, vectors)

    @torch.no_grad()
    def freeze(self, towers: nn.ModuleDict) -> FrozenServer:
        """Run `towers` over the whole catalogue. The tables are shared, not copied."""
        outputs = {}
        for name, tower in towers.items():
            size = len(self.raw[name])
            for start in range(0, size, EMBEDDED_AT_ONCE):
                items = np.arange(start, min(start + EMBEDDED_AT_ONCE, size))
                part = self._run_tower(tower, name, items)
                if not start:
                    outputs[name] = part.new_empty(size, part.shape[1])
                outputs[name][start : start + len(part)] = part
        return FrozenServer(self.vectors, outputs)

    def state(self) -> dict[str, Tensor]:
        """Return views of all that a resumed run needs."""
        split = self.layout.split
        return split(self.vectors, "tables.") | split(self.squares, "squares.")

    def _run_tower(self, tower: nn.Module, modality: str, items: NDArray[np.int64]) -> Tensor:
        raw, which = self.raw[modality].gather(items)
        raw = raw.to(self.device)
        found = tower(raw if torch.is_autocast_enabled(self.device.type) else raw.float())
        outputs: Tensor = found.new_zeros(len(items), found.shape[1])
        return outputs.index_copy(0, torch.from_numpy(which).to(self.device), found[: len(which)])


def _take(matrix: Tensor, ids: NDArray[np.int64]) -> Tensor:
    return matrix.index_select(0, torch.from_numpy(ids).to(matrix.device))
