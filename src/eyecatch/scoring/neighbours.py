"""Scoring with item kNN, from each user's profile at the time."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from torch import Tensor

from eyecatch.auc import Scores
from eyecatch.data import Dataset, Split
from eyecatch.data.histories import entries_of
from eyecatch.data.storage import padded
from eyecatch.models.item_knn.model import ItemKnn
from eyecatch.models.item_knn.settings import ItemKnnSettings
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.base import Advance, Chosen, Content, EventScorer
from eyecatch.scoring.metrics import OrderMetrics, measure_ratings
from eyecatch.scoring.queries import Ids, Queries
from eyecatch.scoring.shards import Holdings, load_shards, save_shards
from eyecatch.scoring.top import catalogue_of

ENTRIES_AT_ONCE = 1 << 22
# So small that it only orders the items of which a profile says nothing.
POPULARITY_WEIGHT = 1e-9


def profiles_of(
    dataset: Dataset,
    users: NDArray[np.integer],
    items: NDArray[np.integer],
    values: NDArray[np.float32],
    shape: tuple[int, int],
    *,
    rated: bool,
) -> csr_matrix:
    """Make a matrix of events. Of a pair's repeats the last rating counts, or a single click."""
    if not rated:
        lowest = dataset.spec.events.positive_from
        clicked = values >= np.float32(1 if lowest is None else lowest)
        users, items = users[clicked], items[clicked]
        return csr_matrix((np.ones(len(users), np.bool_), (users, items)), shape).astype(np.float32)
    profiles = csr_matrix((values, (users, items)), shape)
    if profiles.nnz < len(values):
        pairs = users.astype(np.int64) * shape[1] + items
        last = len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1]
        profiles = csr_matrix((values[last], (users[last], items[last])), shape)
    return profiles


@dataclass(frozen=True)
class Neighbours(EventScorer):
    """A score is a predicted rating, or the summed similarity to what the user clicked."""

    reads_context = False

    model: ItemKnn
    popularity: NDArray[np.float32]
    """`[items]`: each one's share of the clicks that the model was fitted on."""
    dataset: Dataset

    @classmethod
    def load(cls, path: Path, settings: ItemKnnSettings, dataset: Dataset) -> "Neighbours":
        arrays = {name: each.numpy() for name, each in load_shards(path, Exchange())[0].items()}
        return cls(ItemKnn.from_arrays(settings, arrays), arrays["popularity"], dataset)

    def save(self, path: Path) -> None:
        arrays = self.model.arrays() | {"popularity": self.popularity}
        tensors = {name: torch.from_numpy(each) for name, each in arrays.items()}
        save_shards(path, Holdings(tensors, {}), Exchange())

    @property
    def finds(self) -> bool:
        return not self.model.rated

    def score(self, split: Split, advance: Advance = int) -> Scores:
        scores, rows = np.empty(len(split)), np.asarray(split.rows)
        queries = Queries.of(self.dataset, split, rows)
        sizes = queries.usable + np.diff(self.model.similar.indptr)[rows["item"]] + 1
        # A user's rows stay together, so that each profile is built once.
        order = np.argsort(queries.starts, kind="stable")
        edges = np.flatnonzero(np.diff(sizes[order].cumsum() // ENTRIES_AT_ONCE)) + 1
        for part in np.split(order, edges):
            items = rows["item"][part]
            scores[part] = self.model.score(*self._profiles(queries[part]), items)
            scores[part] += self._tie_breaks[items]
            advance(len(part))
        return scores

    def score_all(self, queries: Queries, items: Ids | None = None) -> Tensor:
        profiles, who = self._profiles(queries)
        scores = self.model.score_all(profiles) + self._tie_breaks
        return torch.from_numpy(scores[who] if items is None else scores[np.ix_(who, items)])

    def likeness(self, item: int) -> Tensor:
        return torch.from_numpy(self.model.similar[item].toarray()[0])

    def grown(self, dataset: Dataset, raw: Mapping[str, Content]) -> Self:
        size = catalogue_of(dataset).size
        return type(self)(self.model.grown(size), padded(self.popularity, size), dataset)

    @cached_property
    def _tie_breaks(self) -> Any:
        return self.popularity * np.float32(0 if self.model.rated else POPULARITY_WEIGHT)

    def _profiles(self, queries: Queries) -> tuple[csr_matrix, Ids]:
        """Return the distinct profiles, and which of them each query has."""
        ends = np.where(queries.usable > 0, queries.starts + queries.usable, 0)
        _, first, who = np.unique(ends, return_index=True, return_inverse=True)
        lengths, past = queries.usable[first], queries.past
        entries, _ = entries_of(queries.starts[first], lengths)
        profiles = profiles_of(
            self.dataset,
            np.arange(len(first), dtype=np.int32).repeat(lengths),
            past.events.items[entries],
            past.values[entries],
            (len(first), len(self.popularity)),
            rated=self.model.rated,
        )
        return profiles, who

    def _measure_more(
        self, order: OrderMetrics, split: Split, scores: Scores, chosen: Chosen
    ) -> OrderMetrics:
        if not self.model.rated:
            return order
        return measure_ratings(order, scores[chosen] - split.rows["rating"][chosen])
