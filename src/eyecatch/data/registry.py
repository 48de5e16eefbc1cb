"""The workspace's datasets, by name and version."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from eyecatch.data.dataset import RECORD, Dataset
from eyecatch.data.preparing.build import build_dataset
from eyecatch.data.spec import Spec
from eyecatch.errors import EyecatchError, suggest
from eyecatch.workspace import Workspace, folder_name, publish, read_record


def add_dataset(spec: Path | Spec, workspace: Workspace) -> Dataset:
    """Prepare and store a spec's files, as the next version of its name.

    If the newest version is just what they give, that one is returned, with this call's summary.
    """
    spec = (spec if isinstance(spec, Spec) else Spec.load(Path(spec))).resolved()
    home = workspace.datasets / folder_name(spec.name)
    with workspace.scratch() as scratch:
        draft = scratch / "dataset"
        summary = build_dataset(spec, draft, scratch, workspace)
        while True:
            versions = _versions(home)
            if versions and _is_identical(draft, spec, newest := Dataset.open(versions[-1])):
                return replace(newest, summary=summary)
            target = home / str(int(versions[-1].name) + 1 if versions else 1)
            try:
                publish(draft, target)
            except OSError:
                # Another process may have taken this number in the meantime.
                if not (target / RECORD).exists():
                    raise
            else:
                return Dataset.open(target)


def open_dataset(name: str, workspace: Workspace) -> Dataset:
    """Open the newest version of `shop`, or the one that `shop@3` pins."""
    return Dataset.open(_find(name, workspace)[-1])


def list_datasets(workspace: Workspace) -> list[Dataset]:
    """Return the newest version of each dataset, by name."""
    return [open_dataset(name, workspace) for name in _names(workspace)]


def remove_dataset(name: str, workspace: Workspace) -> None:
    """Remove every version of `shop`, or only `shop@3`."""
    found = _find(name, workspace)
    home = found[0].parent
    workspace.discard(home if found == _versions(home) else found[0])


def _names(workspace: Workspace) -> list[str]:
    return sorted(unquote(home.name) for home in workspace.datasets.glob("*/") if _versions(home))


def _versions(home: Path) -> list[Path]:
    """Return a dataset's folders, oldest first."""
    folders = (record.parent for record in home.glob(f"*/{RECORD}"))
    return sorted((f for f in folders if f.name.isdecimal()), key=lambda f: int(f.name))


def _find(ref: str, workspace: Workspace) -> list[Path]:
    name, pinned, version = ref.partition("@")
    versions = _versions(workspace.datasets / folder_name(name))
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
    places = {"events": {"path"}, "users": {"path"}, "items": {"path", "images"}}
    if spec.model_dump(exclude=places) != stored.spec.model_dump(exclude=places):
        return False
    return bool(read_record(draft / RECORD)["fingerprint"] == stored.fingerprint)
