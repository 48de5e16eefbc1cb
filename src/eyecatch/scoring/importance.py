"""How much a model rests on each input: what its metric loses when that one is shuffled."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from eyecatch.data import Catalogue, Dataset, Split
from eyecatch.data.storage import altered
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.progress import progress_bar
from eyecatch.scoring.base import EventScorer
from eyecatch.scoring.lookup import Lookup
from eyecatch.scoring.scorer import Scorer
from eyecatch.scoring.top import Trial

REPEATS = 3
MOST_ROWS = 100_000

Random = np.random.Generator
Shuffled = tuple[Scorer, Split]


class Fall(BaseModel):
    """One input's worth."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    feature: str
    fall: float
    """The mean over the shuffles."""
    sd: float


class Importance(BaseModel):
    """A test metric, and how far it falls for each input, the furthest first."""

    run: str
    metric: str
    value: float
    rows: int
    features: list[Fall]


def measure_importance(
    run: str, dataset: Dataset, scorer: EventScorer, test: Split, k: int
) -> Importance:
    """Shuffle an event's column among the rows, and a user's or an item's among the catalogue."""
    if not isinstance(scorer, Scorer):
        raise EyecatchError(
            "item-knn has no features to shuffle.", "Ask why for one user and one item."
        )
    chosen = np.random.default_rng(0).choice(len(test), min(len(test), MOST_ROWS), replace=False)
    test = replace(test, rows=np.asarray(test.rows)[np.sort(chosen)])
    trial = Trial(dataset, test, k) if scorer.finds else None

    def measure(scorer: Scorer, split: Split) -> float | None:
        if not trial:
            return scorer.measure(test, scorer.score(split)).auc
        asked = replace(trial.queries, split=replace(split, rows=split.rows[trial.positions]))
        return trial.measure(altered(trial, queries=asked).places(scorer)).ndcg

    if (value := measure(scorer, test)) is None:
        raise EyecatchError(f'the test metric of "{run}" is undefined.', "Use more test rows.")
    shuffles, falls = dict(_shuffles(dataset, scorer, test)), []
    with progress_bar("Shuffling features", len(shuffles)) as bar:
        for name, shuffle in shuffles.items():
            losses = [
                value - (measure(*shuffle(np.random.default_rng(n))) or 0) for n in range(REPEATS)
            ]
            falls.append(Fall(feature=name, fall=np.mean(losses), sd=np.std(losses, ddof=1)))
            bar.advance()
    falls.sort(key=lambda each: -each.fall)
    metric = "ndcg" if trial else "auc"
    return Importance(run=run, metric=metric, value=value, rows=len(test), features=falls)


def _shuffles(
    dataset: Dataset, scorer: Scorer, test: Split
) -> Iterator[tuple[str, Callable[[Random], Shuffled]]]:
    featurizer = dataset.featurizer

    def of_rows(fields: list[str], place: Any, random: Random) -> Shuffled:
        rows, order = test.rows.copy(), random.permutation(len(test))
        for field in fields:
            rows[field][:, *place] = test.rows[field][order, *place]
        return scorer, replace(test, rows=rows)

    def of_catalogue(catalogue: Catalogue, field: str, place: Any, random: Random) -> Shuffled:
        values = getattr(catalogue, field).copy()
        # Only trained ids trade places, so that a new item stays new.
        among = values != UNKNOWN if field == "rows" else np.arange(catalogue.size) != UNKNOWN
        values[:, *place] = values[_order(among, random), *place]
        changed = altered(
            featurizer, **{f"{catalogue.role}s": altered(catalogue, **{field: values})}
        )
        lookup = Lookup(changed, scorer.model, scorer.lookup.device)
        return replace(scorer, lookup=lookup), replace(test, featurizer=changed)

    def of_content(name: str, random: Random) -> Shuffled:
        outputs = dict(scorer.server.outputs)
        outputs[name] = outputs[name][_order(dataset.raw_features[name].present, random)]
        return replace(scorer, server=replace(scorer.server, outputs=outputs)), test

    if featurizer.history_length:
        yield "(history)", partial(of_rows, ["history_start", "history_length"], ())
    for name in scorer.server.outputs:
        yield f"({name})", partial(of_content, name)
    for catalogue in featurizer.catalogues:
        yield catalogue.name, partial(of_catalogue, catalogue, "rows", ())
    for field in ("categorical", "numeric"):
        for place, column in enumerate(getattr(featurizer.event_columns, field)):
            yield column.name, partial(of_rows, [field], (place,))
        for catalogue in featurizer.catalogues:
            for place, column in enumerate(getattr(catalogue.columns, field)):
                yield column.name, partial(of_catalogue, catalogue, field, (place,))


def _order(among: NDArray[np.bool_], random: Random) -> NDArray[np.int64]:
    """Return an order of all, in which only those `among` have moved."""
    order = np.arange(len(among))
    order[among] = random.permutation(order[among])
    return order
