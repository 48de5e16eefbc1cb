"""What both servers ask of a request before its route sees it."""

import re
from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
"""A web page can point any other name at the loopback address, and then read from it."""


def refusal(
    status: int, error: str, headers: dict[str, str] | None = None, key: str = ""
) -> JSONResponse:
    """A message may quote what was sent, and half a surrogate pair has no UTF-8."""
    fields = {"error": error, "key": key}
    body = {name: text.encode(errors="replace").decode() for name, text in fields.items() if text}
    return JSONResponse(body, status, headers)


def no_token() -> JSONResponse:
    error = 'this call needs the header "Authorization: Bearer TOKEN".'
    return refusal(401, error, {"WWW-Authenticate": "Bearer"})


def host_name(host: str) -> str:
    return re.sub(r":\d*$", "", host.lower())


def bearer(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


def is_token(given: str, token: str) -> bool:
    return compare_digest(given.encode(errors="replace"), token.encode())


@dataclass(frozen=True)
class BodyLimit:
    """Refuses a body by its stated length before reading it, and else as soon as it is over."""

    most: int
    advice: str = "Send it in parts."

    async def call(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        too_large, size = f"body: it is over the limit of {self.most >> 20:,} MiB. {self.advice}", 0

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > self.most:
                raise HTTPException(413, too_large)
            return message

        if int(Headers(scope=scope).get("content-length", 0)) > self.most:
            app = refusal(413, too_large)
        await app(scope, limited, send)
