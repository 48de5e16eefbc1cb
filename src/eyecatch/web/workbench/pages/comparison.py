"""The page that compares runs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle

from starlette.datastructures import QueryParams

from eyecatch.web.workbench.pages import Page
from eyecatch.web.workbench.pages.queries import read
from eyecatch.web.workbench.run_index import RunIndex
from eyecatch.web.workbench.standings import PAGE_ROWS, View, standings

DASHES = ("solid", "dashed", "dotted")


def compare(index: RunIndex, query: QueryParams) -> Page:
    table = standings(index, view := read(View, query))
    waiting = 0
    if view.group:
        from eyecatch.api.jobs import list_jobs  # The first page does without the queue.

        waiting = len(list_jobs("queued", group=view.group, workspace=index.home.root))
    values = {"view": view, "table": table, "page_rows": PAGE_ROWS, "waiting": waiting}
    # Runs that share a colour differ in their dashes.
    dashes = defaultdict[int, Iterator[str]](lambda: cycle(DASHES))
    values["drawn_runs"] = [
        [r.name, r.colour, r.state, next(dashes[r.colour])] for r in table.drawn
    ]
    return "compare.html", values | {"has_datasets": any(index.home.datasets.glob("*/"))}
