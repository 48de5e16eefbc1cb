"""The workspace's datasets, by name and version."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from eyecatch.data.dataset import RECORD, Dataset
from eyecatch.data.preparing.build import AlreadyStoredError, build_dataset
from eyecatch.data.preparing.inputs import Inputs
from eyecatch.data.reading import Source
from eyecatch.data.spec import Spec
from eyecatch.errors import EyecatchError, suggest
from eyecatch.media import Modality
from eyecatch.workspace import Workspace, folder_name, publish, read_record


def add_dataset(spec: Path | Spec, workspace: Workspace) -> Dataset:
    """Prepare and store a spec's files, as the next version of its name.

    If the newest version is just what they give, that one is returned, with this call's summary.
    """
    spec = (spec if isinstance(spec, Spec) else Spec.load(Path(spec))).resolved()
    with locked(spec.name, workspace):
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
    home = workspace.datasets / folder_name(inputs.spec.name)
    with workspace.scratch() as scratch:
        draft = scratch / "dataset"
        summary = build_dataset(inputs, draft, scratch, workspace)
        versions = version_folders(home)
        if versions and _is_identical(draft, inputs.spec, newest := Dataset.open(versions[-1])):
            return replace(newest, summary=summary)
        target = home / str(int(versions[-1].name) + 1 if versions else 1)
        publish(draft, target)
    return Dataset.open(target)


def open_dataset(name: str, workspace: Workspace) -> Dataset:
    """Open the newest version of `shop`, or the one that `shop@3` pins."""
    return Dataset.open(_find(name, workspace)[-1])


def list_datasets(workspace: Workspace) -> list[Dataset]:
    """Return the newest version of each dataset, by name."""
    return [open_dataset(name, workspace) for name in _names(workspace)]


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


def _is_identical(draft: Path, spec: Spec, stored: Dataset) -> bool:
    """Compare all but where the source files lay, and when they were read."""
    places = {"events": {"path"}, "users": {"path"}, "items": {"path", "images", "audio"}}
    if spec.model_dump(exclude=places) != stored.spec.model_dump(exclude=places):
        return False
    return not stored.share and read_record(draft / RECORD)["fingerprint"] == stored.fingerprint
