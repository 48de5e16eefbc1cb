"""Routes for uploads and datasets."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from eyecatch.api import datasets
from eyecatch.api.describing import dataset_document
from eyecatch.data.drafting import Guess
from eyecatch.data.profile import Profile
from eyecatch.errors import EyecatchError
from eyecatch.jobs import Job
from eyecatch.web.workbench import gallery, registration
from eyecatch.web.workbench.api.shared import Home, PageNumber, as_json, verdict
from eyecatch.web.workbench.uploads import Contents, Upload, clear_unused

router = APIRouter(tags=["datasets"])


@router.post("/uploads")
def begin_upload(home: Home) -> dict[str, str]:
    """Make a folder to send files to."""
    clear_unused(home)
    return {"id": Upload.begin(home).folder.name}


@router.put("/uploads/{id}")
async def upload(home: Home, id: str, name: str, request: Request) -> Contents:
    """Store the body as a file. A zip archive is unpacked."""
    stated = int(request.headers.get("content-length", 0))
    try:
        return await Upload.open(id, home).receive(name, request.stream(), stated)
    except ClientDisconnect:
        raise EyecatchError(f"the upload of {name} broke off.", "Send it again.") from None


@router.post("/previews")
def preview(look: registration.Look) -> Guess | None:
    """Show a table's first rows, and guess its columns' roles."""
    return registration.preview(look)


@router.post("/datasets/check")
def check(spec: dict[str, Any]) -> Response:
    """Write a spec as TOML, or name its mistake."""
    return verdict(lambda: {"spec": registration.spec_text(spec)})


@router.post("/datasets")
def register(home: Home, spec: dict[str, Any]) -> Job:
    """Queue the preparation of a spec, which has the keys of a TOML one."""
    return registration.register(spec, home)


@router.get("/datasets")
def list_datasets(home: Home) -> Response:
    """List the newest version of each dataset."""
    return as_json(list(map(dataset_document, datasets.list_datasets(workspace=home.root))))


@router.get("/dataset")
def show_dataset(home: Home, name: str) -> Response:
    """Give a dataset's summary and its spec."""
    return as_json(dataset_document(gallery.open_dataset(name, home)))


@router.delete("/dataset")
def remove_dataset(home: Home, name: str) -> dict[str, str]:
    """Remove a dataset, or one version of it, unless a run or a job needs it."""
    datasets.remove_dataset(name, workspace=home.root)
    return {"removed": name}


@router.get("/dataset/profile")
def profile(home: Home, name: str) -> Profile:
    """Give the label rate over time, and the lengths of the histories."""
    return gallery.profile(gallery.open_dataset(name, home))


@router.get("/dataset/gallery")
def cards(home: Home, name: str, search: str = "", page: PageNumber = 1) -> gallery.Gallery:
    """List items, files or pairs."""
    return gallery.gallery(gallery.open_dataset(name, home), search, page)


@router.get("/dataset/content")
def content(home: Home, name: str, id: str) -> Response:
    """Give a card's picture or sound."""
    found, media_type = gallery.content(gallery.open_dataset(name, home), id)
    return Response(found, media_type=media_type)


@router.get("/dataset/users")
def users(home: Home, name: str, search: str = "", page: PageNumber = 1) -> list[str]:
    """List the users whose ids hold a text, with the most trained on first."""
    return gallery.users(gallery.open_dataset(name, home), search, page)
