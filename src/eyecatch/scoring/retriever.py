"""Scoring with two towers: every item is embedded once, and a query is one matrix product."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from eyecatch.auc import Scores
from eyecatch.data import Split
from eyecatch.models.two_tower.model import TwoTower
from eyecatch.scoring.base import Chosen
from eyecatch.scoring.metrics import OrderMetrics
from eyecatch.scoring.queries import Ids, Queries
from eyecatch.scoring.scorer import Scorer

EMBEDDED_AT_ONCE = 1 << 15


@dataclass(frozen=True)
class Retriever(Scorer):
    """A score is the dot product of the user's vector and the item's. It is no probability."""

    model: TwoTower

    @property
    def finds(self) -> bool:
        return True

    @torch.no_grad()
    def score_all(self, queries: Queries, items: Ids | None = None) -> Tensor:
        inputs = self._inputs(queries.split.whole())
        users = self.model.embed_users(inputs, self.model.embed_items(inputs))
        return users @ (self.item_vectors if items is None else self.item_vectors[items]).T

    @cached_property
    @torch.no_grad()
    def item_vectors(self) -> Tensor:
        """`[catalogue size, width]`."""
        everything = np.arange(self._catalogue_size)
        parts = []
        for start in range(0, len(everything), EMBEDDED_AT_ONCE):
            items = everything[start : start + EMBEDDED_AT_ONCE]
            with self.server.exchange.counted_as("evaluation"):
                inputs = self.lookup.of_items(items, self.server)
            parts.append(self.model.embed_items(inputs)[: len(items)])
        return torch.cat(parts)

    def _finish(self, outputs: Tensor) -> Tensor:
        return outputs.double()

    def _measure_more(
        self, order: OrderMetrics, split: Split, scores: Scores, chosen: Chosen
    ) -> OrderMetrics:
        return order
