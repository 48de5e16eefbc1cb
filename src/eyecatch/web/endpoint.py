"""The scoring endpoint."""

import re
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from ipaddress import ip_address

import uvicorn
from anyio import to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from eyecatch.errors import EyecatchError
from eyecatch.serving.service import Service
from eyecatch.web import questions
from eyecatch.web.changes import Health, changing_routes
from eyecatch.web.guard import Guard, refusal
from eyecatch.web.meters import Meters

SHORTEST_TOKEN = 16
# More threads than this only take the cores from each other, and each holds a request's memory.
THREADS = 6
ROUTES = {
    "clicks": questions.click_routes,
    "table": questions.table_routes,
    "siamese": questions.pair_routes,
    "classifier": questions.file_routes,
}
UNION_MEMBER = re.compile(r"^constrained-|^(list|function-\w+)\[|^Bounds$")
CHANGING = ("/events", "/items", "/swap", "/rollback")
UPLOADS = ("/items", "/classify")


class Refusal(BaseModel):
    error: str
    """Names the field, the cause and the fix."""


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
        exception_handlers=dict.fromkeys(
            (EyecatchError, OSError, RequestValidationError, HTTPException), _refuse
        ),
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
    if token is not None and (len(token) < SHORTEST_TOKEN or not token.isascii()):
        raise EyecatchError(
            f"the token needs {SHORTEST_TOKEN} or more ASCII characters.",
            "Use a longer one, or leave it out to get a random one.",
        )
    token = token or secrets.token_urlsafe(24)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        app = create_app(load(), token, public=not ip_address(address).is_loopback)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False))
        ready(f"http://{f'[{address}]' if ':' in address else address}:{port}", token)
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise EyecatchError(
            f"{host}, port {port}, can't be listened on: {error.strerror}.",
            "Choose another with --host or --port.",
        ) from None


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, OSError):
        return refusal(507, f"{error}. Check the server's disk, or start it with --state.")
    if isinstance(error, RequestValidationError):
        # Of a union's complaints, that about the deepest place is of the member that was meant.
        first = max(error.errors()[:10], key=lambda each: len(each["loc"]))
        # A union adds its members' names to the place, and broken JSON its position.
        words = [str(word) for word in first["loc"][1:] if not UNION_MEMBER.search(str(word))]
        if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
            return refusal(400, "body: send JSON, with the header Content-Type: application/json.")
        return refusal(422, f"{'.'.join(words)[:200] or 'body'}: {first['msg']}.")
    return refusal(422, str(error).replace("\n", " "))
