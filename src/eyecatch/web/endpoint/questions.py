"""The routes that ask a model. Each kind of model has its own."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from eyecatch.errors import EyecatchError
from eyecatch.scoring.answers import Explanation, Recommendations, Scored, Scores, Unknown
from eyecatch.scoring.model import Model
from eyecatch.scoring.scorer import Scorer
from eyecatch.scoring.top import catalogue_of
from eyecatch.serving.service import Service
from eyecatch.web.endpoint import messages
from eyecatch.web.endpoint.meters import Meters

QUICK_PAIRS = 4000
"""A ranker scores this many candidates in about 30 ms."""
PRODUCT_ROWS = 50
"""A recall model gets through this many items in the time of one of those."""

T = TypeVar("T")


async def _answer(pairs: float, work: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Do quick work in turn, on the event loop, and only long work in a thread.

    Threads would share two cores' worth of Python badly, and each keep memory of its own.
    """
    if pairs <= QUICK_PAIRS:
        return work(*args, **kwargs)
    return await run_in_threadpool(work, *args, **kwargs)


def _cost_of_ranking(model: Model) -> float:
    size = catalogue_of(model.dataset).size
    return size if type(model.scorer) is Scorer else size / PRODUCT_ROWS


class PairScores(BaseModel):
    scores: list[float]


class Classified(BaseModel):
    files: list[list[Scored]]
    """For each file, its likeliest classes."""


def click_routes(service: Service, meters: Meters) -> APIRouter:
    router = APIRouter()

    def count(asked: messages.Asking, unknown: Unknown, items: int, context: int) -> None:
        history, user = len(set(asked.history or ())), bool(asked.user)
        meters.asked(unknown, user=user, item=items, history=history, context=context)

    @router.post("/score")
    async def score(asked: messages.ScoreRequest) -> Scores:
        """Score one user's candidates."""
        model = (lineup := service.lineup).recommenders[0]
        how = _asking(asked, model)
        answer = await _answer(len(asked.items), model.score_items, asked.user, asked.items, **how)
        count(asked, answer.unknown, len(set(asked.items)), len(lineup.context))
        return answer

    @router.post("/recommend")
    async def recommend(asked: messages.RecommendRequest) -> Recommendations:
        """List a user's best items, of those that they haven't met and that pass the filters."""
        model, *recall = models = (lineup := service.lineup).recommenders
        how = _asking(asked, *models) | _filtering(asked)
        how |= {"recall": recall[0] if recall else None, "candidates": asked.candidates}
        pairs = _cost_of_ranking(models[-1]) + max(asked.candidates, asked.k) * len(recall)
        answer = await _answer(pairs, model.recommend, asked.user, **how)
        count(asked, answer.unknown, 0, len(lineup.context))
        return answer

    @router.post("/similar")
    async def similar(asked: messages.SimilarRequest) -> Recommendations:
        """List the items most like one, by the recall model if there is one."""
        model = service.lineup.recommenders[-1]
        answer = await run_in_threadpool(model.similar, asked.item, **_filtering(asked))
        meters.asked(answer.unknown, item=1)
        return answer

    @router.post("/explain")
    def explain(asked: messages.ExplainRequest) -> Explanation:
        """Say which of a user's past items weighed most in a candidate's score."""
        model = service.lineup.recommenders[0]
        return model.explain(asked.user, asked.item, k=asked.k, **_asking(asked, model))

    return router


def table_routes(service: Service, meters: Meters) -> APIRouter:
    router = APIRouter()

    @router.post("/score")
    async def score(asked: messages.RowRequest) -> Scores:
        """Score one row of a plain table."""
        model = service.lineup.recommenders[0]
        answer = model.score_row(asked.user, _context(asked.context, model))
        meters.asked(answer.unknown, user=bool(asked.user), context=len(model.typical_context))
        return answer

    return router


def pair_routes(service: Service, meters: Meters) -> APIRouter:
    router = APIRouter()

    @router.post("/score")
    def score(asked: messages.PairsRequest) -> PairScores:
        """Give each candidate its chance of matching a text."""
        model: Any = service.lineup.model
        return PairScores(scores=model.score_texts(asked.left, asked.right).tolist())

    return router


def file_routes(service: Service, meters: Meters) -> APIRouter:
    router = APIRouter()

    @router.post("/classify")
    def classify(asked: messages.FilesRequest) -> Classified:
        """List each file's likeliest classes."""
        model: Any = service.lineup.model
        return Classified(
            files=[
                [Scored(id=model.classes[at], score=row[at]) for at in np.argsort(-row)[: asked.k]]
                for row in model.score_contents(asked.files)
            ]
        )

    return router


def _asking(asked: messages.Asking, *models: Model) -> dict[str, Any]:
    return {"history": asked.history, "context": _context(asked.context, *models)}


def _context(given: dict[str, Any], *models: Model) -> dict[str, Any]:
    """Columns that no model uses are let through, so that a swap can drop one."""
    needed = [name for model in models for name in model.typical_context]
    for name in needed:
        if name not in given:
            raise EyecatchError(
                f"context.{name}: the model uses it, but it is missing.", "Send null for a blank."
            )
    return {name: given[name] for name in needed}


def _filtering(asked: messages.Filtering) -> dict[str, Any]:
    where = {k: dict(v) if isinstance(v, messages.Bounds) else v for k, v in asked.where.items()}
    return {"k": asked.k, "allow": asked.allow, "deny": asked.deny, "where": where}
