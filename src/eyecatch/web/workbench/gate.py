"""What stands before every page and call. Whoever passes it can run commands."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eyecatch.web import checks
from eyecatch.web.checks import BodyLimit, is_token, refusal
from eyecatch.web.workbench.rendering import render

LARGEST_UPLOAD = 20 << 30
LIMITS = {
    "/api/uploads/": BodyLimit(LARGEST_UPLOAD, "Copy it to the server, and give its path."),
    "/api/run/audience": BodyLimit(64 << 20, "Send a smaller file."),
    "/api/run/classes": BodyLimit(64 << 20, "Send a smaller file."),
    "": BodyLimit(8 << 20),
}
HEADERS = {
    # Plotly sets styles inline, and saves a picture by way of a blob.
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' blob: data:; media-src 'self' blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
VERSIONED = ("/plotly/plotly.min.js", "/api/dataset/content")
FOR_GOOD = "private, max-age=31536000, immutable"


@dataclass(frozen=True)
class Gate:
    """ASGI middleware. A browser trades the token for a cookie, and a program always sends it."""

    app: ASGIApp
    token: str
    hosts: Sequence[str]
    """The names that the server may go by beside loopback's, where `*` is any."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, path = Request(scope), scope["path"]

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                (headers := MutableHeaders(scope=message)).update(HEADERS)
                # An address with a version in it always means the same content.
                fixed = (
                    path in VERSIONED and "v" in request.query_params and message["status"] == 200
                )
                headers["cache-control"] = FOR_GOOD if fixed else "private, no-cache"
            await send(message)

        if answer := self._stop(request):
            return await answer(scope, receive, guarded)
        limit = next(limit for start, limit in LIMITS.items() if path.startswith(start))
        return await limit.call(self.app, scope, receive, guarded)

    def _stop(self, request: Request) -> Response | None:
        """Return the answer to a request that gets no further."""
        host, for_page = checks.host_name(request.headers.get("host", "")), _is_page(request)
        if not {host, "*"} & {*checks.LOOPBACK_NAMES, *map(checks.host_name, self.hosts)}:
            return refusal(403, f'this server doesn\'t go by "{host}". See --allow-host.')
        if is_token(checks.bearer(request.headers), self.token):
            return None
        given = request.query_params.get("token") if for_page else None
        if given and is_token(given.strip(), self.token):
            return self._sign_in(request)
        if not is_token(request.cookies.get(self._cookie(request), ""), self._secret):
            if not for_page:
                return checks.no_token()
            return render("sign-in.html", status=401, wrong=bool(given), kept=_kept(request))
        if not self._is_ours(request, for_page):
            return refusal(403, "another site's page made this request.")
        return None

    def _is_ours(self, request: Request, for_page: bool) -> bool:
        """A cookie also comes with requests from other ports' pages, and with others' links."""
        if request.method in ("GET", "HEAD"):
            site = request.headers.get("sec-fetch-site", "none")
            follows_link = for_page and request.headers.get("sec-fetch-mode") == "navigate"
            return follows_link or site in ("none", "same-origin")
        origin = request.headers.get("origin", "").partition("://")[2].lower()
        # A proxy may put another name in place of its own.
        ours = [request.headers.get("host", ""), *self.hosts]
        return bool(origin) and origin in map(str.lower, ours)

    def _sign_in(self, request: Request) -> Response:
        """Take the token out of the address, which is meant to be passed on."""
        path, query = quote(request.scope["path"].lstrip("/")), urlencode(_kept(request))
        response = RedirectResponse(f"/{path}{'?' * bool(query)}{query}", 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(self._cookie(request), self._secret, httponly=True, secure=secure)
        return response

    @property
    def _secret(self) -> str:
        return sha256(self.token.encode()).hexdigest()

    @staticmethod
    def _cookie(request: Request) -> str:
        """Ports share their cookies, so two workbenches would sign each other out."""
        return f"eyecatch-{quote(request.headers.get('host', '').rpartition(':')[2], safe='')}"


def _is_page(request: Request) -> bool:
    others = ("/api/", "/static/", "/plotly/")
    return request.method == "GET" and not request.scope["path"].startswith(others)


def _kept(request: Request) -> list[tuple[str, str]]:
    return [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
