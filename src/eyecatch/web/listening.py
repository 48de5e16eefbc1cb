"""A server's socket and its token, which are ready before anything slow is loaded."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import ip_address
from typing import TYPE_CHECKING

from eyecatch.errors import EyecatchError

if TYPE_CHECKING:
    from starlette.types import ASGIApp

SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Place:
    """Where a server listens."""

    listener: socket.socket
    token: str

    @property
    def public(self) -> bool:
        """Whether other machines can reach it."""
        return not ip_address(self.listener.getsockname()[0]).is_loopback

    @property
    def url(self) -> str:
        address, port = self.listener.getsockname()[:2]
        return f"http://{f'[{address}]' if ':' in address else address}:{port}"

    def run(self, app: "ASGIApp") -> None:
        """Answer until Ctrl-C or SIGTERM."""
        import uvicorn

        config = uvicorn.Config(app, log_level="warning", access_log=False, ws="none")
        uvicorn.Server(config).run([self.listener])


@contextmanager
def listening(host: str, port: int, token: str | None) -> Iterator[Place]:
    """With no `token`, the place gets a random one."""
    if token is not None and (len(token) < SHORTEST_TOKEN or not token.isascii()):
        raise EyecatchError(
            f"the token needs {SHORTEST_TOKEN} or more ASCII characters.",
            "Use a longer one, or leave it out to get a random one.",
        )
    with _listen(host, port) as listener:
        yield Place(listener, token or secrets.token_urlsafe(24))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise EyecatchError(
            f"{host}, port {port}, can't be listened on: {error.strerror}.",
            "Choose another with --host or --port.",
        ) from None
