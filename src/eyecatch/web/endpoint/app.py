"""The endpoint's application, and running it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from eyecatch.serving.service import Service
from eyecatch.web.endpoint import questions
from eyecatch.web.endpoint.changes import Health, changing_routes
from eyecatch.web.endpoint.guard import Guard
from eyecatch.web.endpoint.meters import Meters
from eyecatch.web.faults import Refusal, handlers
from eyecatch.web.listening import listening

# More threads than this only take the cores from each other, and each holds a request's memory.
THREADS = 6
ROUTES = {
    "clicks": questions.click_routes,
    "table": questions.table_routes,
    "siamese": questions.pair_routes,
    "classifier": questions.file_routes,
}
CHANGING = ("/events", "/items", "/swap", "/rollback")
UPLOADS = ("/items", "/classify")


def create_app(service: Service, token: str, *, public: bool) -> FastAPI:
    """Make the application. It closes `service` when it ends."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        to_thread.current_default_thread_limiter().total_tokens = THREADS
        yield
        service.close()

    app = FastAPI(
        title="Eyecatch",
        version=version("eyecatch"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        responses={status: {"model": Refusal} for status in (400, 401, 413, 422, 507)},
        exception_handlers=handlers("Check the server's disk, or start it with --state."),
    )
    meters, task = Meters(), service.lineup.task
    app.include_router(ROUTES[task](service, meters))
    app.include_router(changing_routes(service, meters, additions=task == "clicks"))

    @app.get("/health")
    async def health() -> Health:
        """Say which model is answering."""
        return Health.of(service)

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Give Prometheus the counts of requests, their times, and the rates of unknown ids."""
        return Response(meters.text(service.lineup.about), media_type=CONTENT_TYPE_LATEST)

    paths = set(app.openapi()["paths"])
    app.add_middleware(Guard, token, public, paths, CHANGING, UPLOADS, meters)
    return app


def serve(
    load: Callable[[], Service],
    host: str,
    port: int,
    token: str | None,
    ready: Callable[[str, str], object],
) -> None:
    """Answer until Ctrl-C or SIGTERM. `ready` is told the address and the token."""
    with listening(host, port, token) as place:
        app = create_app(load(), place.token, public=place.public)
        ready(place.url, place.token)
        place.run(app)
