"""The pages. Each is a function from a query to a template and its values."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from eyecatch.errors import EyecatchError
from eyecatch.web.workbench.rendering import render
from eyecatch.web.workbench.run_index import RunIndex
from eyecatch.workspace import Workspace

Page = tuple[str, dict[str, Any]] | str
"""A template and its values, or another address to go to."""

PAGES = {
    "/": "comparison:compare",
    "/datasets": "datasets:datasets",
    "/datasets/new": "datasets:register",
    "/dataset": "datasets:dataset",
    "/new": "jobs:new_run",
    "/new/command": "jobs:new_command",
    "/clone": "jobs:clone",
    "/queue": "jobs:queue",
    "/job": "jobs:job",
    "/run": "runs:overview",
    "/run/histograms": "runs:histograms",
    "/run/graph": "runs:graph",
    "/run/embeddings": "runs:embeddings",
    "/run/quality": "runs:quality",
    "/run/try": "runs:try_it",
}
"""A page's module is imported when it is first asked for."""


def routes(index: RunIndex) -> list[Route]:
    return [Route(path, partial(_show, index, name)) for path, name in PAGES.items()]


def handlers(home: Workspace) -> dict[Any, Any]:
    kinds = EyecatchError, OSError, ValidationError, HTTPException
    return dict.fromkeys(kinds, partial(_explain, home))


def _show(index: RunIndex, name: str, request: Request) -> Response:
    page: Page = resolve_name(f"{__name__}.{name}")(index, request.query_params)
    if isinstance(page, str):
        return RedirectResponse(page, 303)
    return render(page[0], **page[1], **_frame(index.home, request))


def _explain(home: Workspace, request: Request, error: Exception) -> Response:
    status, message = 404 if isinstance(error, EyecatchError) else 500, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, "there is no such page."
    elif isinstance(error, ValidationError):
        first = error.errors()[0]
        status, message = 400, f'the address has a wrong "{first["loc"][0]}".\n{first["msg"]}.'
    return render("error.html", status, message=message, **_frame(home, request))


def _frame(home: Workspace, request: Request) -> dict[str, Any]:
    return {"workspace": home.root, "path": request.scope["path"], "query": request.query_params}
