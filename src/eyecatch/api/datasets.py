"""Registering, appending to, sharing, opening and removing datasets."""

import os
from pathlib import Path

from eyecatch import data, tracking
from eyecatch.data import AnyDataset, Dataset, LabelledSpec, Share, Spec
from eyecatch.data.drafting import draft_spec as draft_spec
from eyecatch.data.reading import Source
from eyecatch.errors import EyecatchError
from eyecatch.jobs import open_store
from eyecatch.media import AUDIO, IMAGE, TEXT
from eyecatch.workspace import Folder, Workspace


def add_dataset(
    spec: str | os.PathLike[str] | Spec | LabelledSpec, *, workspace: Folder = None
) -> AnyDataset:
    """Prepare and store the files that a spec describes. A name in use gets its next version."""
    spec = spec if isinstance(spec, Spec | LabelledSpec) else Path(spec)
    return data.add_dataset(spec, Workspace.locate(workspace))


def append_dataset(
    name: str,
    events: Source,
    *,
    items: Source | None = None,
    users: Source | None = None,
    images: str | os.PathLike[str] | None = None,
    text: str | os.PathLike[str] | None = None,
    audio: str | os.PathLike[str] | None = None,
    workspace: Folder = None,
) -> Dataset:
    """Make a dataset's next version from later events, and from new or changed items and users.

    Items' text comes with `items`: `text` is only for a file of ready vectors. If the dataset
    has all the events already, nothing changes, and `summary.new_events` is 0.
    """
    given = {"item": items, "user": users}
    tables = {role: table for role, table in given.items() if table is not None}
    places = {IMAGE: images, TEXT: text, AUDIO: audio}
    media = {each: Path(place).expanduser() for each, place in places.items() if place is not None}
    return data.append_dataset(name, events, tables, media, Workspace.locate(workspace))


def share_dataset(
    name: str,
    folder: str | os.PathLike[str],
    *,
    nnodes: int,
    node_rank: int,
    nproc_per_node: int = 1,
    workspace: Folder = None,
) -> Dataset:
    """Copy a version into the workspace `folder`, with only one machine's raw features."""
    share = Share(nnodes, node_rank, nproc_per_node)
    dataset = data.open_dataset(name, Workspace.locate(workspace))
    return data.share_dataset(dataset, share, Workspace.locate(Path(folder)))


def open_dataset(name: str, *, workspace: Folder = None) -> AnyDataset:
    """Open the newest version of `shop`, or the one that `shop@3` pins."""
    return data.open_any_dataset(name, Workspace.locate(workspace))


def list_datasets(*, workspace: Folder = None) -> list[AnyDataset]:
    """Return the newest version of each dataset."""
    return data.list_datasets(Workspace.locate(workspace))


def remove_dataset(name: str, *, workspace: Folder = None) -> None:
    """Remove every version of `shop`, or only `shop@3`, unless a run or a job needs it."""
    home = Workspace.locate(workspace)
    with open_store(home) as store:
        jobs = [job for job in store.jobs("queued", "running") if job.dataset]
    if waiting := [j for j in jobs if name in (j.dataset, str(j.dataset).partition("@")[0])]:
        raise EyecatchError(
            f'the dataset "{name}" is needed by {", ".join(job.title for job in waiting)}.',
            'Wait until they have ended, or use "eyecatch jobs cancel".',
        )
    runs = [
        run
        for run in tracking.list_runs(home)
        if (run.model and not run.pruned) or tracking.open_run(run.name, home).weights.exists()
    ]
    if needing := [run.name for run in runs if name in (run.dataset, run.dataset_name)]:
        raise EyecatchError(
            f'the dataset "{name}" is needed by these runs: {", ".join(needing)}.',
            'Remove them first, with "eyecatch runs remove".',
        )
    data.remove_dataset(name, home)
