"""The JSON API. `/api/openapi.json` describes it."""

from importlib.metadata import version

from fastapi import FastAPI

from eyecatch.web.faults import Refusal, handlers
from eyecatch.web.workbench.api import datasets, jobs, models, runs
from eyecatch.web.workbench.run_index import RunIndex


def create_api(index: RunIndex) -> FastAPI:
    api = FastAPI(
        title="Eyecatch workbench",
        version=version("eyecatch"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={status: {"model": Refusal} for status in (400, 401, 403, 413, 422, 507)},
        exception_handlers=handlers("Check the path, its permissions and the free space."),
    )
    api.state.index = index
    for module in (datasets, jobs, runs, models):
        api.include_router(module.router)
    return api
