"""A machine's share of a dataset: all of it, but for the raw features of other machines' ranks."""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np

from eyecatch.data.dataset import RECORD, Dataset, Share
from eyecatch.data.held_out import WITH_HELD_OUT
from eyecatch.data.raw_features import Part, part_folders, write_part
from eyecatch.data.registry import locked, open_dataset, open_version, version_folders
from eyecatch.data.storage import link, link_folder
from eyecatch.errors import EyecatchError
from eyecatch.workspace import Workspace, publish, read_record, write_record


def share_dataset(dataset: Dataset, share: Share, workspace: Workspace) -> Dataset:
    """Store a share of this version in another workspace, unless it is there already."""
    if workspace == dataset.workspace:
        raise EyecatchError(
            f"{workspace.root} is the workspace that {dataset.ref} is in.",
            "Give another folder, which becomes the workspace of that machine.",
        )
    for name, features in dataset.raw_features.items():
        wanted = features.present & share.holds(np.arange(len(features.present)))
        if lacking := np.count_nonzero(wanted & (features.places() < 0)):
            raise EyecatchError(
                f"{dataset.ref} is itself a share, and lacks the {name} features of {lacking:,} "
                "of the items asked for.",
                "Share from the workspace that holds the whole dataset.",
            )
    target = workspace.root / dataset.folder.relative_to(dataset.workspace.root)
    with locked(dataset.name, workspace):
        if not target.exists():
            with workspace.scratch() as scratch:
                _build(dataset, share, scratch / "draft", target.parent)
                publish(scratch / "draft", target)
        stored = open_dataset(dataset.ref, workspace)
    if (stored.fingerprint, stored.share) != (dataset.fingerprint, share):
        what = "another dataset"
        if stored.fingerprint == dataset.fingerprint:
            what = f"the share for {stored.share}" if stored.share else "the whole dataset"
        raise EyecatchError(
            f"{workspace.root} already holds {what} as {dataset.ref}.",
            'Give each machine a folder of its own, or "eyecatch data remove" that version there.',
        )
    return stored


def _build(dataset: Dataset, share: Share, draft: Path, home: Path) -> None:
    left_out = shutil.ignore_patterns(RECORD, f"{WITH_HELD_OUT}*", "interactions*", "part-*")
    shutil.copytree(dataset.folder, draft, ignore=left_out, copy_function=link)
    versions = map(open_version, version_folders(home))
    alike = [each.folder for each in versions if isinstance(each, Dataset) and each.share == share]
    # A part keeps the name of the whole one, so equal names in equal shares are equal parts.
    for key in (modality.key for modality in dataset.summary.media):
        stored = {part.name: part for folder in alike for part in part_folders(folder / key)}
        for source in part_folders(dataset.folder / key):
            target = draft / key / source.name
            if source.name in stored:
                link_folder(stored[source.name], target)
            else:
                _filter_part(source, share, target)
    write_record(draft / RECORD, read_record(dataset.folder / RECORD) | {"share": asdict(share)})


def _filter_part(source: Path, share: Share, target: Path) -> None:
    part = Part.open(source)
    held = np.flatnonzero(share.holds(part.items))
    if len(held) == len(part.items):
        link_folder(source, target)
    else:
        write_part(target, part.items[held], lambda rows: part.bits[held[rows]], part.bits.shape[1])
