"""The best items of the whole catalogue, and how often those hold what a user went on to click."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eyecatch.data import Catalogue, Dataset, Split
from eyecatch.data.storage import chunks
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.hashing import key_of, random_uniform
from eyecatch.scoring.metrics import TopK
from eyecatch.scoring.queries import Ids, Queries

CELLS_AT_ONCE = 1 << 22
MOST_QUERIES = 20_000
MOST_QUERIES_AT_ONCE = 2048


class Ordering(Protocol):
    """Anything that can rank a catalogue."""

    def score_all(self, queries: Queries, items: Ids | None = None) -> Tensor:
        """Return `[queries, items]`, by default for every catalogue index. Higher is better."""


def catalogue_of(dataset: Dataset) -> Catalogue:
    """Return the items that can be recommended."""
    if not (items := dataset.featurizer.items):
        raise EyecatchError(
            f"{dataset.ref} is a plain table, with no items to recommend.",
            "Set user and item under [events], and add it again.",
        )
    return items


def top_items(
    model: Ordering, queries: Queries, k: int, size: int, allowed: Ids | None = None
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield scores and items, both `[some queries, k]`, best first, in a catalogue of `size`.

    `allowed` is sorted. Where fewer than `k` of those are unseen, the rest score minus infinity.
    """
    width = size if allowed is None else len(allowed)
    step = min(max(CELLS_AT_ONCE // max(width, 1), 1), MOST_QUERIES_AT_ONCE)
    for start in range(0, len(queries), step):
        part = queries[start : start + step]
        scores, (rows, seen) = model.score_all(part, allowed), part.seen_pairs()
        if allowed is None:
            scores[:, UNKNOWN] = -torch.inf
        else:
            columns = allowed.searchsorted(seen)
            among = allowed.searchsorted(seen, "right") > columns
            rows, seen = rows[among], columns[among]
        scores[torch.from_numpy(rows), torch.from_numpy(seen)] = -torch.inf
        best, places = (each.cpu() for each in scores.topk(min(k, width)))
        yield best, places if allowed is None else torch.from_numpy(allowed)[places]


def count_clicks(split: Split) -> Ids:
    """Return a split's clicks on each catalogue index."""
    clicks = np.zeros(split.featurizer.items.size if split.featurizer.items else 1, np.int64)
    for rows in chunks(split.rows):
        np.add.at(clicks, rows["item"][rows["label"] == 1], 1)
    return clicks


class MostPopular:
    """The baseline: everyone gets the items that were clicked most in training."""

    def __init__(self, dataset: Dataset) -> None:
        self.clicks = torch.from_numpy(count_clicks(dataset.train)).float()

    def score_all(self, queries: Queries, items: Ids | None = None) -> Tensor:
        return (self.clicks if items is None else self.clicks[items]).repeat(len(queries), 1)


class Trial:
    """A split's clicks on items that were new to their users, to be found again in the catalogue.

    Of very many, a sample is taken, which is the same for every model.
    """

    def __init__(self, dataset: Dataset, split: Split, k: int) -> None:
        self.catalogue, self.k = catalogue_of(dataset), k
        clicks = np.flatnonzero(split.rows["label"])
        draws = random_uniform(key_of("trial"), clicks)
        self.positions = clicks[draws * len(clicks) < MOST_QUERIES]
        rows = np.asarray(split.rows)[self.positions]
        queries = Queries.of(dataset, split, rows)
        new = ~queries.have_met_their_items()
        self.positions, self.queries = self.positions[new], queries[np.flatnonzero(new)]
        self.targets = rows["item"][new]
        self._popular = self.places(MostPopular(dataset))

    def places(self, model: Ordering, advance: Callable[[int], object] = int) -> Ids:
        """Return where each click's item stands in its list, from 1, or 0 if it isn't there."""
        places, done = np.zeros(len(self.targets), np.int64), 0
        for scores, items in top_items(model, self.queries, self.k, self.catalogue.size):
            hits = items.numpy() == self.targets[done : done + len(items), None]
            rows, columns = np.nonzero(hits & scores.isfinite().numpy())
            places[done + rows] = columns + 1
            done += len(items)
            advance(len(items))
        return places

    def measure(self, places: Ids, rows: NDArray[np.integer] | slice = slice(None)) -> TopK:
        """Measure the clicks among some `rows` of the split."""
        chosen = rows if isinstance(rows, slice) else np.isin(self.positions, rows)
        places, popular = places[chosen], self._popular[chosen]
        cold = self.catalogue.rows[self.targets[chosen]] == UNKNOWN
        return TopK(
            k=self.k,
            queries=len(places),
            ndcg=_mean(_gains(places)),
            recall=_mean(places > 0),
            popular_ndcg=_mean(_gains(popular)),
            popular_recall=_mean(popular > 0),
            cold_recall=_mean(places[cold] > 0),
        )


def _gains(places: Ids) -> NDArray[np.float64]:
    return np.where(places > 0, 1 / np.log2(places.clip(min=1) + 1), 0.0)


def _mean(values: NDArray[np.float64] | NDArray[np.bool_]) -> float | None:
    return float(values.mean()) if len(values) else None
