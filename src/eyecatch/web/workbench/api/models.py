"""Routes for trying a run's model. The first of them to be called loads torch."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from eyecatch.web.workbench.api.shared import Home, as_json, download

router = APIRouter(tags=["models"])


async def _body(request: Request) -> bytes:
    return await request.body()


File = Annotated[bytes, Depends(_body)]


class Question(BaseModel):
    user: str = ""
    context: dict[str, str | float | None] = {}


class ListQuestion(Question):
    k: int = Field(12, ge=1, le=1000)


class ItemQuestion(Question):
    item: str


class Texts(BaseModel):
    left: str = Field(min_length=1, max_length=10_000)
    rights: list[Annotated[str, Field(max_length=10_000)]] = Field(min_length=1, max_length=1000)


@router.post("/run/recommendations")
def recommendations(home: Home, name: str, question: ListQuestion) -> Response:
    """Give a user's history, and their best items."""
    from eyecatch.web.workbench import trying

    return as_json(trying.recommendations(name, home, **dict(question)))


@router.post("/run/reasons")
def reasons(home: Home, name: str, question: ItemQuestion) -> Response:
    """Give the past items that raised an item's score most."""
    from eyecatch.web.workbench import trying

    return as_json(trying.reasons(name, home, **dict(question)))


@router.post("/run/audience")
def audience(home: Home, name: str, photo: File) -> Response:
    """Give the users who would most likely click a new item. The body is its photo."""
    from eyecatch.web.workbench import trying

    return as_json(trying.audience(name, home, photo))


@router.post("/run/score")
def score(home: Home, name: str, question: Question) -> Response:
    """Score one row of a plain table."""
    from eyecatch.web.workbench import trying

    return as_json(trying.row_score(name, home, **dict(question)))


@router.post("/run/classes")
def classes(home: Home, name: str, content: File) -> Response:
    """Give the likeliest classes. The body is a photo or a clip."""
    from eyecatch.web.workbench import trying

    return as_json(trying.classes(name, home, content))


@router.post("/run/matches")
def matches(home: Home, name: str, texts: Texts) -> Response:
    """Give the chance that each of `rights` matches `left`."""
    from eyecatch.web.workbench import trying

    return as_json(trying.matches(name, home, **dict(texts)))


@router.get("/run/bundle.zip")
def bundle(home: Home, name: str) -> Response:
    """Download a run's bundle."""
    from eyecatch.web.workbench import trying

    return download(trying.zipped_bundle(name, home), f"{name}.zip", "application/zip")
