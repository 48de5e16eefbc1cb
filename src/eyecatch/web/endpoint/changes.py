"""The routes that change a server's state. All need the token."""

import numpy as np
from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from eyecatch.media import TEXT
from eyecatch.scoring.recent import Event
from eyecatch.serving.bundle import About
from eyecatch.serving.journal import Item
from eyecatch.serving.service import Service
from eyecatch.web.endpoint import messages
from eyecatch.web.endpoint.meters import Meters

QUICK_EVENTS = 1000


class Added(BaseModel):
    added: int


class Health(BaseModel):
    """What is answering."""

    status: str = "ok"
    model: About
    recall: About | None
    context: list[str]
    """The columns that a request must give."""
    warnings: list[str]

    @classmethod
    def of(cls, service: Service) -> "Health":
        lineup = service.lineup
        recall = next((stage.source.about for stage in lineup.stages[1:]), None)
        return cls(
            model=lineup.about,
            recall=recall,
            context=lineup.context,
            warnings=[line for stage in lineup.stages for line in stage.warnings],
        )


def changing_routes(service: Service, meters: Meters, *, additions: bool) -> APIRouter:
    # The guard checks the token. This only puts it in the OpenAPI document.
    router = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))])

    @router.post("/swap")
    def swap(asked: messages.SwapRequest) -> Health:
        """Answer from another bundle, with all added items and events. No request fails."""
        service.swap(asked.bundle, asked.recall, force=asked.force)
        return Health.of(service)

    @router.post("/rollback")
    def roll_back() -> Health:
        """Go back to the bundle from before the last swap."""
        service.roll_back()
        return Health.of(service)

    if not additions:
        return router

    @router.post("/events")
    async def add_events(asked: messages.EventsRequest) -> Added:
        """Add events, which join their users' histories at once."""
        events = [Event(**dict(event)) for event in asked.events]
        # On a busy server, the way to a thread and back takes far longer than the write.
        if len(events) <= QUICK_EVENTS and not service.changing:
            service.add_events(events)
        else:
            await run_in_threadpool(service.add_events, events)
        meters.added("event", len(asked.events))
        return Added(added=len(asked.events))

    @router.post("/items")
    def add_items(asked: messages.ItemsRequest) -> Added:
        """Add new items, or change known ones. They can be scored and recommended at once."""
        column = service.lineup.recommenders[0].dataset.spec.items.text
        service.add_items([_item(each, column) for each in asked.items])
        meters.added("item", len(asked.items))
        return Added(added=len(asked.items))

    return router


def _item(given: messages.NewItem, text_column: str | None) -> Item:
    text = str(given.text or given.attributes.get(text_column or "") or "").strip()
    contents = {"image": given.image, TEXT.name: text.encode() or None, "audio": given.audio}
    return Item(
        str(given.id),
        given.attributes,
        {name: content for name, content in contents.items() if content is not None},
        {(name, ""): np.array(each, np.float32).tobytes() for name, each in given.vectors.items()},
    )
