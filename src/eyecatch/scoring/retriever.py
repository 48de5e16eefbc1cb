"""Scoring with two towers: every item is embedded once, and a query is one matrix product."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from eyecatch.auc import Scores
from eyecatch.data import Split
from eyecatch.models.two_tower.model import TwoTower
from eyecatch.scoring.base import Chosen
from eyecatch.scoring.metrics import OrderMetrics
from eyecatch.scoring.queries import Ids, Queries
from eyecatch.scoring.scorer import Scorer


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
        vectors = self.item_vectors
        if items is None or len(items) > len(vectors) / 4:
            return (users @ vectors.T)[:, slice(None) if items is None else items]
        return users @ vectors[items].T

    @cached_property
    @torch.no_grad()
    def item_vectors(self) -> Tensor:
        """`[catalogue size, width]`."""
        return torch.cat([self.model.embed_items(part)[:size] for part, size in self.all_items()])

    def finish(self, outputs: Tensor) -> Tensor:
        return outputs.double()

    def _measure_more(
        self, order: OrderMetrics, split: Split, scores: Scores, chosen: Chosen
    ) -> OrderMetrics:
        return order
