"""What stands before every route: the token, the host's name, and the size of a body."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eyecatch.web.checks import LOOPBACK_NAMES, BodyLimit, bearer, host_name, is_token, no_token
from eyecatch.web.endpoint.meters import Meters

LARGEST_BODY = 8 << 20
LARGEST_UPLOAD = 128 << 20
DOCS = ("/docs", "/openapi.json")


@dataclass
class Guard:
    """ASGI middleware. It refuses a request before reading its body, and counts every answer."""

    app: ASGIApp
    token: str
    public: bool
    """Whether other machines can reach it, so that every call needs the token."""
    paths: Collection[str]
    changing: Collection[str]
    """The paths that always need it."""
    uploads: Collection[str]
    meters: Meters

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        path, headers, start = scope["path"], Headers(scope=scope), time.perf_counter()
        limit = BodyLimit(LARGEST_UPLOAD if path in self.uploads else LARGEST_BODY)

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                name = path if path in self.paths else "other"
                self.meters.answered(name, message["status"], time.perf_counter() - start)
            await send(message)

        if self._needs_token(path, headers) and not is_token(bearer(headers), self.token):
            return await no_token()(scope, receive, counted)
        return await limit.call(self.app, scope, receive, counted)

    def _needs_token(self, path: str, headers: Headers) -> bool:
        local = host_name(headers.get("host", "")) in LOOPBACK_NAMES
        return path in self.changing or (path not in DOCS and (self.public or not local))
