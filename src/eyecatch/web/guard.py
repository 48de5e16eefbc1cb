"""What stands before every route: the token, the host's name, and the size of a body."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eyecatch.web.meters import Meters

LARGEST_BODY = 8 << 20
LARGEST_UPLOAD = 128 << 20
DOCS = ("/docs", "/openapi.json")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


def refusal(status: int, error: str, headers: dict[str, str] | None = None) -> JSONResponse:
    """A message may quote what was sent, and half a surrogate pair has no UTF-8."""
    return JSONResponse({"error": error.encode(errors="replace").decode()}, status, headers)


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
        path, headers, start, size = scope["path"], Headers(scope=scope), time.perf_counter(), 0
        limit = LARGEST_UPLOAD if path in self.uploads else LARGEST_BODY
        too_large = f"body: it is over the limit of {limit >> 20} MiB. Send it in parts."

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                name = path if path in self.paths else "other"
                self.meters.answered(name, message["status"], time.perf_counter() - start)
            await send(message)

        app = self.app
        if self._needs_token(path, headers) and not self._has_token(headers):
            error = 'this call needs the header "Authorization: Bearer TOKEN".'
            app = refusal(401, error, {"WWW-Authenticate": "Bearer"})
        elif int(headers.get("content-length", 0)) > limit:
            app = refusal(413, too_large)
        return await app(scope, limited, counted)

    def _needs_token(self, path: str, headers: Headers) -> bool:
        # A web page can point a name of its own at the loopback address, and then read from it.
        host = headers.get("host", "").lower()
        local = host in LOOPBACK_NAMES or host.rpartition(":")[0] in LOOPBACK_NAMES
        return path in self.changing or (path not in DOCS and (self.public or not local))

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and compare_digest(token.encode(), self.token.encode())
