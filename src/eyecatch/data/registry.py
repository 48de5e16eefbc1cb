"""The workspace's datasets, by name and version."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from filelock import FileLock

from eyecatch.data.dataset import RECORD, Dataset
from eyecatch.data.labelled import LabelledDataset, LabelledSpec
from eyecatch.data.labelled.build import build_labelled
from eyecatch.data.labelled.spec import TABLES, load_spec
from eyecatch.data.preparing.build import AlreadyStoredError, build_dataset
from eyecatch.data.preparing.inputs import Inputs
from eyecatch.data.reading import Source
from eyecatch.data.spec import Spec
from eyecatch.errors import EyecatchError, suggest
from eyecatch.media import Modality
from eyecatch.workspace import Workspace, folder_name, publish, read_record

AnyDataset = Dataset | LabelledDataset


def add_dataset(spec: Path | Spec | LabelledSpec, workspace: Workspace) -> AnyDataset:
    """Prepare and store a spec's files, as the next version of its name.

    If the newest version is just what they give, that one is returned, with this call's summary.
    """
    spec = (spec if isinstance(spec, Spec | LabelledSpec) else load_spec(Path(spec))).resolved()
    with locked(spec.name, workspace):
        if isinstance(spec, LabelledSpec):
            return _store_labelled(spec, workspace)
        return _store(Inputs.of(spec), workspace)


def append_dataset(
    name: str,
    events: Source,
    tables: dict[str, Source],
    media: dict[Modality, Path],
    workspace: Workspace,
) -> Dataset:
    """Make the next version from the newest and from later events. `tables` go by role.

    If it has all of those events, the newest is returned, with a summary that says so.
    """
    pinned = open_dataset(name, workspace)
    with locked(pinned.name, workspace):
        newest = open_dataset(pinned.name, workspace)
        if name not in (newest.name, newest.ref):
            raise EyecatchError(
                f"only the newest version can be appended to, and that is {newest.ref}.",
                f'Leave the version out: "{newest.name}".',
            )
        if newest.share:
            raise EyecatchError(
                f"{newest.ref} is one machine's share, without the others' raw features.",
                'Append where the whole dataset is, and then run "eyecatch data share" again.',
            )
        try:
            return _store(Inputs.onto(newest, events, tables, media), workspace)
        except AlreadyStoredError as files:
            warning = f"{files} has no event that {newest.ref} lacks, so nothing changed."
            if unused := [f"--{role}s" for role in tables] + [f"--{m.key}" for m in media]:
                warning += f" Give {' and '.join(unused)} again with new events, to be applied."
            changes = {"new_events": 0, "warnings": [warning]} | {
                modality.key: match.model_copy(update={"encoded": 0})
                for modality, match in newest.summary.media.items()
            }
            return replace(newest, summary=newest.summary.model_copy(update=changes))


def locked(name: str, workspace: Workspace) -> AbstractContextManager[object]:
    """Wait until no other process is changing which versions a dataset has."""
    return FileLock(workspace.root / "locks" / folder_name(name))


def _store(inputs: Inputs, workspace: Workspace) -> Dataset:
    with workspace.scratch() as scratch:
        draft = scratch / "dataset"
        summary = build_dataset(inputs, draft, scratch, workspace)
        stored = Dataset.open(_publish(draft, inputs.spec, workspace))
    return replace(stored, summary=summary)


def _store_labelled(spec: LabelledSpec, workspace: Workspace) -> LabelledDataset:
    with workspace.scratch() as scratch:
        summary = build_labelled(spec, draft := scratch / "dataset", scratch)
        stored = LabelledDataset.open(_publish(draft, spec, workspace))
    return replace(stored, summary=summary)


def _publish(draft: Path, spec: Spec | LabelledSpec, workspace: Workspace) -> Path:
    """Make a draft the next version, unless the newest is the same. Return that one's folder."""
    home = workspace.datasets / folder_name(spec.name)
    versions = version_folders(home)
    if versions and _is_identical(draft, spec, open_version(versions[-1])):
        return versions[-1]
    publish(draft, target := home / str(int(versions[-1].name) + 1 if versions else 1))
    return target


def open_version(folder: Path) -> AnyDataset:
    labelled = read_record(folder / RECORD)["spec"].keys() & TABLES
    return LabelledDataset.open(folder) if labelled else Dataset.open(folder)


def open_any_dataset(name: str, workspace: Workspace) -> AnyDataset:
    """Open the newest version of `shop`, or the one that `shop@3` pins."""
    return open_version(find_version(name, workspace))


def find_version(name: str, workspace: Workspace) -> Path:
    return _find(name, workspace)[-1]


def open_dataset(name: str, workspace: Workspace) -> Dataset:
    """Do the same for a dataset that must be of events."""
    if isinstance(dataset := open_any_dataset(name, workspace), Dataset):
        return dataset
    raise EyecatchError(
        f"{dataset.ref} is a dataset of [{dataset.spec.table}], and this is only for [events].",
        'To give it more examples, or to have it on another machine, use "eyecatch data add".',
    )


def list_datasets(workspace: Workspace) -> list[AnyDataset]:
    """Return the newest version of each dataset, by name."""
    return [open_any_dataset(name, workspace) for name in _names(workspace)]


def remove_dataset(name: str, workspace: Workspace) -> None:
    """Remove every version of `shop`, or only `shop@3`."""
    home = _find(name, workspace)[0].parent
    with locked(unquote(home.name), workspace):
        found = _find(name, workspace)
        workspace.discard(home if found == version_folders(home) else found[0])


def _names(workspace: Workspace) -> list[str]:
    return sorted(
        unquote(home.name) for home in workspace.datasets.glob("*/") if version_folders(home)
    )


def version_folders(home: Path) -> list[Path]:
    """Return a dataset's folders, oldest first."""
    folders = (record.parent for record in home.glob(f"*/{RECORD}"))
    return sorted((f for f in folders if f.name.isdecimal()), key=lambda f: int(f.name))


def _find(ref: str, workspace: Workspace) -> list[Path]:
    name, pinned, version = ref.partition("@")
    versions = version_folders(workspace.datasets / folder_name(name))
    if not versions:
        raise EyecatchError(
            f'there is no dataset "{name}" in {workspace.root}.',
            suggest(name, _names(workspace)) or 'Add one with "eyecatch data add SPEC.toml".',
        )
    if chosen := [folder for folder in versions if not pinned or folder.name == version]:
        return chosen
    raise EyecatchError(
        f'the dataset "{name}" has no version "{version}".',
        f"Choose from: {', '.join(f'{name}@{folder.name}' for folder in versions)}.",
    )


def _is_identical(draft: Path, spec: Spec | LabelledSpec, stored: AnyDataset) -> bool:
    """Compare all but where the source files lay, and when they were read."""
    places: dict[str, Any] = {table: {"path"} for table in ("events", "users", *TABLES)}
    places |= {"items": {"path", "images", "audio"}, "base": True}
    if spec.model_dump(exclude=places) != stored.spec.model_dump(exclude=places):
        return False
    shared = isinstance(stored, Dataset) and stored.share
    return not shared and read_record(draft / RECORD)["fingerprint"] == stored.fingerprint
