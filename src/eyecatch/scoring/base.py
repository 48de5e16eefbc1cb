"""What every model of an event log can do, however it comes by its scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from eyecatch.auc import Scores
from eyecatch.data import Dataset, Split
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.scoring.metrics import OrderMetrics, measure_order
from eyecatch.scoring.queries import Ids, Queries

Content = tuple[Ids, NDArray[np.float32]]
"""Some items, and their raw features `[items, width]`."""
Advance = Callable[[int], object]
Chosen = NDArray[np.integer] | slice


class EventScorer(ABC):
    """Scores rows, and whole catalogues. A pair gets the same score either way."""

    reads_context: ClassVar[bool] = True
    """Whether the events' own feature columns count."""

    @property
    def finds(self) -> bool:
        """Whether it is judged by its top items, and not by its scores of given rows."""
        return False

    @abstractmethod
    def score(self, split: Split, advance: Advance = int) -> Scores:
        """Return each row's score, telling `advance` of each batch's rows."""

    @abstractmethod
    def score_all(self, queries: Queries, items: Ids | None = None) -> Tensor:
        """Return `[queries, items]`, by default for every catalogue index."""

    @abstractmethod
    def likeness(self, item: int) -> Tensor:
        """Return `[catalogue size]`: how like each item is to one, by cosine."""

    @abstractmethod
    def grown(self, dataset: Dataset, raw: Mapping[str, Content]) -> Self:
        """Return the same model for a dataset with more or changed items, and their content."""

    def attention(self, query: Queries, item: int) -> dict[str, Tensor]:
        """Return, for each attention layer, the weight `[entries]` of each entry of the history."""
        return {}

    def measure(
        self,
        split: Split,
        scores: Scores,
        chosen: Chosen = slice(None),
        users: NDArray[np.integer] | None = None,
    ) -> OrderMetrics:
        """Measure the `chosen` rows' scores. `users` groups rows, by default as stored."""
        catalogue, rows = split.featurizer.items, split.rows
        items = rows["item"][chosen]
        cold = catalogue.rows[items] == UNKNOWN if catalogue else np.zeros(len(items), bool)
        users = (rows["user"] if users is None else users)[chosen]
        order = measure_order(rows["label"][chosen] == 1, scores[chosen], users, cold)
        return self._measure_more(order, split, scores, chosen)

    def _measure_more(
        self, order: OrderMetrics, split: Split, scores: Scores, chosen: Chosen
    ) -> OrderMetrics:
        return order
