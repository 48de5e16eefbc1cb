"""What the routes share: their workspace, and their kinds of answer."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from eyecatch.errors import EyecatchError
from eyecatch.web.workbench.run_index import RunIndex
from eyecatch.workspace import Workspace


async def _index(request: Request) -> RunIndex:
    index: RunIndex = request.app.state.index
    return index


async def _home(request: Request) -> Workspace:
    return (await _index(request)).home


Index = Annotated[RunIndex, Depends(_index)]
Home = Annotated[Workspace, Depends(_home)]
PageNumber = Annotated[int, Query(ge=1, le=10**9)]


def as_json(document: Any) -> Response:
    """Write NaN and the infinities as null."""
    return Response(to_json(document, inf_nan_mode="null"), media_type="application/json")


def download(pieces: Iterable[str | bytes], name: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(name, safe='')}"
    return StreamingResponse(pieces, 200, {"content-disposition": disposition}, media_type)


def verdict(check: Callable[[], Any]) -> Response:
    """Answer with what a form would do, or with its mistake. Either way, the check has worked."""
    try:
        return as_json(check())
    except EyecatchError as error:
        return as_json({"error": str(error), "key": error.key})
