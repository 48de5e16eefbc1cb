"""Questions about one user: their candidates' scores, their best items, and why."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from eyecatch.data import Dataset, Split
from eyecatch.data.values import Value
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError, suggest
from eyecatch.scoring.answers import Explanation, Recommendations, Scored, Scores, Unknown
from eyecatch.scoring.base import EventScorer
from eyecatch.scoring.context import Context, context_row, typical_context
from eyecatch.scoring.filters import Filters, id_of, listed
from eyecatch.scoring.lists import write_lists
from eyecatch.scoring.output import Written
from eyecatch.scoring.queries import Ids, Past, Queries
from eyecatch.scoring.reasons import find_reasons
from eyecatch.scoring.recent import Recent
from eyecatch.scoring.top import catalogue_of, top_items

DEFAULT_K = 10
CANDIDATES = 500
MOST_ASKED = 20_000

History = Sequence[object] | None


class _Question(NamedTuple):
    context: Split
    user: int
    past: Past
    unknown: Unknown
    assumed: dict[str, Value]

    @property
    def query(self) -> Queries:
        return Queries.given(self.context, self.user, [self.past])


@dataclass(frozen=True, repr=False)
class Recommender:
    """A model of a click log, asked about a user as of now.

    `history`, a list of items with the oldest first, takes the place of the user's own. `context`
    gives the events' feature columns, and one that is left out gets a typical value.
    """

    run: str
    dataset: Dataset
    scorer: EventScorer
    recent: Recent
    k: int
    """The length of the lists that it was validated on."""

    @cached_property
    def typical_context(self) -> dict[str, Value]:
        """The context columns that the model reads, each with what stands in for it."""
        return typical_context(self.dataset) if self.scorer.reads_context else {}

    def score_items(
        self,
        user: object,
        items: Sequence[object],
        *,
        context: Context | None = None,
        history: History = None,
    ) -> Scores:
        """Score candidates for one user, whose history is prepared once for all of them."""
        asked = self._ask(user, context, history)
        indices, unknown = self._find(items)
        scores = self.scorer.score_all(asked.query, indices)[0].tolist()
        return Scores(scores=scores, unknown=asked.unknown.model_copy(update={"items": unknown}))

    def score_row(self, user: object, context: Context) -> Scores:
        """Score one row of a plain table."""
        asked = self._ask(user, context, None)
        scores = self.scorer.score(asked.query.split).tolist()
        return Scores(scores=scores, unknown=asked.unknown)

    def recommend(
        self,
        user: object = None,
        *,
        k: int = DEFAULT_K,
        context: Context | None = None,
        history: History = None,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] | None = None,
        where: Mapping[str, object] | None = None,
        recall: "Recommender | None" = None,
        candidates: int = CANDIDATES,
    ) -> Recommendations:
        """Return a user's `k` best items, of those that they haven't met and that pass the filters.

        With a `recall` model, this one orders only the best `candidates` by that.
        """
        asked = self._ask(user, context, history, also=recall)
        allowed = Filters(allow, deny, where).items(self.dataset)
        if recall:
            query = recall._ask(user, context, history, also=self).query
            [allowed] = self._propose(recall, query, allowed, max(check_k(k), candidates))
        [(scores, items)] = self._top(asked.query, k, allowed)
        best = self._name(scores[0], items[0])
        return Recommendations(items=best, unknown=asked.unknown, assumed=asked.assumed)

    def recommend_all(
        self,
        out: str | os.PathLike[str],
        *,
        k: int = DEFAULT_K,
        context: Context | None = None,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] | None = None,
        where: Mapping[str, object] | None = None,
        recall: "Recommender | None" = None,
        candidates: int = CANDIDATES,
    ) -> Written:
        """Stream every user's list into a CSV, TSV or Parquet file, a row for each item."""
        allowed = Filters(allow, deny, where).items(self.dataset)
        row, _ = self._context(context, recall)

        def lists(users: Ids, ids: pa.Array) -> Iterator[tuple[Tensor, Tensor]]:
            queries = Queries.now(self.dataset, row, users)
            if not recall:
                yield from self._top(queries, k, allowed)
                return
            theirs = recall._context(context, self)[0], recall._find_users(ids.to_pylist())
            asked = Queries.now(recall.dataset, *theirs)
            for place, items in enumerate(
                self._propose(recall, asked, allowed, max(k, candidates))
            ):
                yield from self._top(queries[place : place + 1], k, items)

        return write_lists(self.dataset, lists, Path(out), check_k(k))

    def similar(
        self,
        item: object,
        *,
        k: int = DEFAULT_K,
        allow: Iterable[object] | None = None,
        deny: Iterable[object] | None = None,
        where: Mapping[str, object] | None = None,
    ) -> Recommendations:
        """Return the `k` items that the model finds most like one. Their scores are cosines."""
        [index], unknown = self._find([item])
        cosines = self.scorer.likeness(index).cpu()
        allowed = Filters(allow, [item, *(() if deny is None else listed(deny))], where).items(
            self.dataset
        )
        items = torch.as_tensor(allowed)[: 0 if unknown else None]
        items = items[cosines[items] > 0]
        best, places = cosines[items].topk(min(check_k(k), len(items)))
        return Recommendations(
            items=self._name(best, items[places]), unknown=Unknown(items=unknown)
        )

    def explain(
        self,
        user: object,
        item: object,
        *,
        k: int = DEFAULT_K,
        context: Context | None = None,
        history: History = None,
    ) -> Explanation:
        """Return the `k` items of a user's past that weighed most in a candidate's score."""
        asked = self._ask(user, context, history)
        [index], unknown = self._find([item])
        score, reasons = find_reasons(self.scorer, asked.context, asked.user, asked.past, index)
        return Explanation(
            item=id_of(item),
            score=score,
            reasons=reasons[: check_k(k)],
            unknown=asked.unknown.model_copy(update={"items": unknown}),
            assumed=asked.assumed,
        )

    def audience(
        self, item: object, *, k: int = DEFAULT_K, context: Context | None = None
    ) -> list[Scored]:
        """Return the `k` users who score an item highest, of the 20,000 who clicked last.

        Those who have met it are left out.
        """
        users, [index] = self.dataset.featurizer.users, self._find([item])[0]
        if not users:
            raise EyecatchError(f"{self.dataset.ref} has no users.", "Use a model of a click log.")
        row, _ = self._context(context, None)
        active = row.histories.latest_users(MOST_ASKED)
        queries = Queries.now(self.dataset, row, active if len(active) else users.by_popularity)
        queries = queries[:MOST_ASKED]
        queries.split.rows["item"] = index
        queries = queries[np.flatnonzero(~queries.have_met_their_items())]
        scores = self.scorer.score(queries.split)
        best = np.argsort(-scores, kind="stable")[: check_k(k)]
        ids = users.ids.lookup(queries.split.rows["user"][best])
        return [Scored(id=id, score=score) for id, score in zip(ids, scores[best], strict=True)]

    def _ask(
        self,
        user: object,
        context: Context | None,
        history: History,
        also: "Recommender | None" = None,
    ) -> _Question:
        row, assumed = self._context(context, also)
        name = "" if user is None else id_of(user)
        [index] = indices = self._find_users([name])
        past, strangers = Queries.now(self.dataset, row, indices).past_of(0), list[str]()
        clicks, met = self.recent.of(name)
        if met:
            past = past.then(self._find(clicks)[0], self._find(list(met))[0], list(met.values()))
        if history is not None:
            given, strangers = self._find(history)
            forgotten = past._replace(history=past.history[:0], usable=0)
            past = forgotten.then(given, given, [self.recent.click_value] * len(given))
        columns = zip(
            row.featurizer.event_columns.categorical, row.rows["categorical"][0], strict=True
        )
        unknown = Unknown(
            user=bool(name) and index == UNKNOWN and not met,
            history=strangers,
            context=[
                c.name for c, at in columns if c.name in self.typical_context and not c.knows(at)
            ],
        )
        return _Question(row, index, past, unknown, assumed)

    def _context(
        self, given: Context | None, also: "Recommender | None"
    ) -> tuple[Split, dict[str, Value]]:
        """`also` is a model that gets the same context, and may have other columns."""
        given = given or {}
        known = [
            name for each in (self, also) if each for name in each.dataset.spec.events.features
        ]
        for name in given.keys() - known:
            raise EyecatchError(
                f'context: "{name}" is no feature of the events of {self.dataset.ref}.',
                suggest(name, known) or "They have none, so leave the context out.",
            )
        assumed = {name: value for name, value in self.typical_context.items() if name not in given}
        return context_row(self.dataset, {**assumed, **given}), assumed

    def _propose(
        self, recall: "Recommender", queries: Queries, allowed: Ids | None, count: int
    ) -> Iterator[Ids]:
        """Yield each query's candidates by `recall`, as this model's indices, sorted."""
        ours = self._indices_of(recall)
        theirs = ours != UNKNOWN if allowed is None else np.isin(ours, allowed)
        among = None if theirs[UNKNOWN + 1 :].all() else np.flatnonzero(theirs)
        for scores, items in recall._top(queries, count, among):
            for found, row in zip(scores.isfinite().numpy(), items.numpy(), strict=True):
                yield np.sort(ours[row[found]])

    def _indices_of(self, other: "Recommender") -> Ids:
        """Map another model's catalogue to this one's. The last map is kept."""
        theirs = catalogue_of(other.dataset).ids
        kept: tuple[object, Ids] | None = vars(self).get("_mapped")
        if not kept or kept[0] is not theirs:
            indices = catalogue_of(self.dataset).ids.indices(theirs.texts)
            vars(self)["_mapped"] = kept = theirs, np.r_[UNKNOWN, indices]
        return kept[1]

    def _top(self, queries: Queries, k: int, among: Ids | None) -> Iterator[tuple[Tensor, Tensor]]:
        return top_items(self.scorer, queries, check_k(k), catalogue_of(self.dataset).size, among)

    def _find(self, items: Sequence[object]) -> tuple[Ids, list[str]]:
        """Return the items' catalogue indices, and the ids that have none."""
        ids = list(map(id_of, listed(items)))
        indices = catalogue_of(self.dataset).ids.find(ids)
        return indices, list(dict.fromkeys(ids[at] for at in np.flatnonzero(indices == UNKNOWN)))

    def _find_users(self, ids: list[str]) -> Ids:
        users = self.dataset.featurizer.users
        return users.ids.find(ids) if users else np.full(len(ids), UNKNOWN)

    def _name(self, scores: Tensor, items: Tensor) -> list[Scored]:
        found = scores.isfinite()
        ids = catalogue_of(self.dataset).ids.lookup(items[found])
        pairs = zip(ids, scores[found].tolist(), strict=True)
        return [Scored(id=id, score=score) for id, score in pairs]


def check_k(k: int) -> int:
    if not isinstance(k, int | np.integer) or k < 1:
        raise EyecatchError(f"k is {k!r}.", "Ask for a whole number of items, 1 or more.")
    return k
