"""How ids reach the ranks that own them, and how vectors and their gradients travel."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eyecatch.ams.selection import Selection, deduplicate
from eyecatch.ranks.exchange import Exchange, Parcel

Ids = NDArray[np.int64]

ROWS = "id rows"
"""The kind of id that is a row of the tables. Every other kind is a modality's items."""


class Route:
    """One round of look-ups, for several kinds of id at once.

    Id `i` is number `i // ranks` of those that rank `i % ranks` owns.
    """

    asked: dict[str, Ids]
    """Of this rank's own, the distinct numbers that any worker wants."""

    def __init__(self, exchange: Exchange, wanted: Mapping[str, Ids]) -> None:
        """Send a worker's sorted, distinct ids to their owners."""
        self.exchange, self.asked = exchange, dict(wanted)
        if (ranks := exchange.ranks) == 1:
            return
        owners = {kind: (ids % ranks).astype(np.int16) for kind, ids in wanted.items()}
        counts = np.stack([np.bincount(each, minlength=ranks) for each in owners.values()], axis=1)
        expected = exchange.swap(torch.from_numpy(counts), "ids")
        self._counts = dict(zip(wanted, counts.T.tolist(), strict=True))
        self._expected = dict(zip(wanted, expected.T.tolist(), strict=True))
        self._orders: dict[str, Tensor] = {}
        parcels = []
        for kind, ids in wanted.items():
            # NumPy sorts 16-bit integers by radix.
            order = np.argsort(owners[kind], kind="stable")
            self._orders[kind] = torch.from_numpy(order)
            numbers = torch.from_numpy((ids[order] // ranks).astype(np.int32))
            parcels.append(Parcel(numbers, self._counts[kind], self._expected[kind], "ids"))
        self._requests: dict[str, Selection] = {}
        for kind, numbers in zip(wanted, exchange.trade(*parcels), strict=True):
            self.asked[kind], (self._requests[kind],) = deduplicate(numbers.long().numpy())

    def answer(self, vectors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Trade each kind's `[asked, dim]` for the `[wanted, dim]` of this rank."""
        if self.exchange.ranks == 1:
            return dict(vectors)
        parcels = []
        for kind, served in vectors.items():
            self._orders[kind] = self._orders[kind].to(served.device)
            self._requests[kind] = self._requests[kind].to(served.device)
            sent = served.index_select(0, self._requests[kind].picks)
            parcels.append(Parcel(sent, self._expected[kind], self._counts[kind], _label(kind)))
        return {
            kind: torch.empty_like(received).index_copy_(0, self._orders[kind], received)
            for kind, received in zip(vectors, self.exchange.trade(*parcels), strict=True)
        }

    def give_back(self, gradients: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Trade the gradients of what `answer` returned for `[asked, dim]`, summed over workers."""
        if self.exchange.ranks == 1:
            return dict(gradients)
        parcels = (
            Parcel(
                each.index_select(0, self._orders[k]), self._counts[k], self._expected[k], _label(k)
            )
            for k, each in gradients.items()
        )
        return {
            kind: self._requests[kind].collect(received)
            for kind, received in zip(gradients, self.exchange.trade(*parcels), strict=True)
        }


def _label(kind: str) -> str:
    return ROWS if kind == ROWS else "tower outputs"
