"""The workbench's application, and the worker that runs beside it."""

import gc
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from threading import Event, Thread

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from eyecatch.errors import EyecatchError
from eyecatch.web.listening import Place
from eyecatch.web.workbench import pages
from eyecatch.web.workbench.gate import Gate
from eyecatch.web.workbench.rendering import PLOTLY, STATIC
from eyecatch.web.workbench.run_index import RunIndex
from eyecatch.workspace import Folder, Workspace

FIRST_PAGE_SECONDS = 0.15
"""What isn't needed for a first page waits this long, and so leaves it the processor."""
TAKEOVER_SECONDS = 2.0


def serve(
    place: Place, hosts: Sequence[str], slots: int, gpus: Sequence[str] | None, workspace: Folder
) -> None:
    """Answer, and start queued jobs, until Ctrl-C or SIGTERM. Running jobs go on."""
    home = Workspace.locate(workspace)

    def work(stop: Event) -> None:
        gc.freeze()
        gc.enable()
        _work(home, slots, gpus, stop)

    # uvicorn raises the signal again once it has shut down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        names = [*hosts, "*" if place.public else place.url.removeprefix("http://")]
        place.run(create_app(home, place.token, names, work))


def create_app(
    home: Workspace,
    token: str,
    hosts: Sequence[str] = (),
    work: Callable[[Event], object] = Event.wait,
) -> ASGIApp:
    """`hosts` are the names that it may go by beside loopback's, where `*` is any.

    `work` runs beside it, until its event is set.
    """
    runs, stop = RunIndex(home), Event()

    @cache
    def load_api() -> ASGIApp:
        from eyecatch.web.workbench.api import create_api

        return create_api(runs)

    async def api(scope: Scope, receive: Receive, send: Send) -> None:
        await (await run_in_threadpool(load_api))(scope, receive, send)

    def prepare() -> None:
        if not stop.wait(FIRST_PAGE_SECONDS):
            load_api()
            work(stop)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        (thread := Thread(target=prepare, daemon=True)).start()
        yield
        stop.set()
        thread.join()

    routes = [
        *pages.routes(runs),
        Mount("/api", api),
        Mount("/static", StaticFiles(directory=STATIC)),
        Mount("/plotly", StaticFiles(directory=PLOTLY.parent)),
    ]
    app = Starlette(routes=routes, lifespan=lifespan, exception_handlers=pages.handlers(home))
    return Gate(app, token, hosts)


def _work(home: Workspace, slots: int, gpus: Sequence[str] | None, stop: Event) -> None:
    """Be the workspace's worker whenever it has no other."""
    from eyecatch.api.jobs import find_worker, run_worker
    from eyecatch.progress import notify

    said = ""
    while not stop.is_set():
        try:
            if not (other := find_worker(workspace=home.root)):
                return run_worker(slots, gpus=gpus, stop=stop, workspace=home.root)
            news = f"Process {other.process.pid} is the worker. This one takes over if it ends."
        except (EyecatchError, OSError) as error:
            news = f"The queue can't be worked through for now: {error}"
        if news != said:
            notify(said := news)
        stop.wait(TAKEOVER_SECONDS)
    return None
