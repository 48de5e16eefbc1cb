"""Exporting a model, and adding to the bundle."""

import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from eyecatch import tracking
from eyecatch.data.reading import Source as Table
from eyecatch.errors import EyecatchError
from eyecatch.media import AUDIO, IMAGE, TEXT
from eyecatch.scoring.model import Model
from eyecatch.scoring.standalone import StandaloneModel
from eyecatch.serving.additions import Stage, replay, with_stored_events
from eyecatch.serving.bundle import About, Source, is_bundle, write_bundle
from eyecatch.serving.item_files import read_items
from eyecatch.serving.journal import Journal
from eyecatch.serving.onnx import write_onnx
from eyecatch.serving.service import Service
from eyecatch.workspace import Folder, Workspace

Place = str | os.PathLike[str]


def find_bundle(name: Place, home: Workspace) -> Path | None:
    """Return the folder that `name` means, or `None` where it means a run."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's raises on "~nobody"
    if not isinstance(name, str) or name.startswith(("/", "./", "~")):
        return folder
    is_run = (
        len(name) < 200 and name.isprintable() and name.strip() and tracking.find_run(name, home)
    )
    if is_run and is_bundle(folder) and Source.of_bundle(folder).about.run != name:
        raise EyecatchError(
            f'"{name}" is both a run and a bundle of another run.',
            f'Write "./{name}" for the bundle, or work in another folder for the run.',
        )
    is_folder = os.path.isdir(folder)  # noqa: PTH112 - Path's raises on a very long name
    return folder if is_bundle(folder) or (is_folder and not is_run) else None


def find_source(name: Place, home: Workspace) -> Source:
    if folder := find_bundle(name, home):
        return Source.of_bundle(folder)
    return Source.of_run(tracking.open_run(os.fspath(name), home), home)


def load_together(sources: Sequence[Source], device: str) -> list[Model | StandaloneModel]:
    """Load models, each with the items and events that have been added to any of the bundles."""
    folders, models = [each.folder for each in sources if is_bundle(each.folder)], []
    with (
        TemporaryDirectory() as scratch,
        Journal(folders[0] if len(folders) == 1 else Path(scratch)) as journal,
    ):
        for folder in folders:
            journal.take_from(folder)
        for source in sources:
            model = Stage(source, source.load(device)).restored(journal).model
            if isinstance(model, Model):
                replay(journal.events(), model.dataset, model.recent)
                model = with_stored_events(model)
            models.append(model)
    return models


def export(
    run: str, folder: Place, *, onnx: bool = False, encoders: bool = True, workspace: Folder = None
) -> About:
    """Write a run's best weights, and all else that using them takes, into a new folder.

    Without `encoders` it is smaller, but can't take new photos, text or clips.
    """
    home = Workspace.locate(workspace)

    def finish(bundle: Source) -> None:
        if onnx:
            write_onnx(load_together([bundle], "cpu")[0], bundle.folder)

    source, target = Source.of_run(tracking.open_run(run, home), home), Path(folder).expanduser()
    return write_bundle(source, target.resolve(), encoders=encoders, finish=finish)


def add_items(
    bundle: Place,
    items: Table | None = None,
    *,
    images: Place | None = None,
    text: Place | None = None,
    audio: Place | None = None,
) -> list[str]:
    """Add items to a bundle, or change those that it has, and return their ids.

    `items` is a table like the dataset's. `images` and `audio` are a folder, one file or a file of
    ready vectors, and `text` only the last.
    """
    source = Source.of_bundle(Path(bundle).expanduser())
    if not source.dataset:
        raise EyecatchError(f"{bundle} has no items.", "Use the bundle of a click log's model.")
    places = {IMAGE: images, TEXT: text, AUDIO: audio}
    media = {each: Path(place).expanduser() for each, place in places.items() if place is not None}
    found = read_items(source.dataset, items, media)
    with closing(open_service([source.folder])) as service:
        service.add_items(found)
    return [item.id for item in found]


def open_service(
    names: Sequence[Place],
    *,
    state: Place | None = None,
    device: str = "auto",
    workspace: Folder = None,
) -> Service:
    """Load a bundle or a run, and any recall model after it, to answer and to be added to."""
    find = partial(find_source, home=Workspace.locate(workspace))
    return Service([*map(find, names)], find, state=Path(state) if state else None, device=device)
