"""Finding the photos or the clips in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from eyecatch.errors import EyecatchError
from eyecatch.media.modalities import Modality


def find_media(modality: Modality, folder: Path) -> dict[str, Path]:
    """Map the stem of each such file under `folder` to its path."""
    found: dict[str, Path] = {}
    for path in walk_media(modality, folder):
        first = found.setdefault(path.stem, path)
        if first is not path and os.path.realpath(first) != os.path.realpath(path):
            raise EyecatchError(
                f'two {modality.noun}s are named "{path.stem}": {first} and {path}.',
                f"Keep one, or name each item's file with {modality.name}_column.",
            )
    return found


def walk_media(modality: Modality, folder: Path) -> Iterator[Path]:
    """Yield each such file under `folder`, in order. Hidden names are skipped."""
    if not folder.is_dir():
        raise EyecatchError(
            f"{folder} is not a folder.", f"Give the folder that holds the {modality.noun}s."
        )
    visited: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent)
        # Links can lead to one folder twice, or round in a circle.
        if (real := here.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in map(here.joinpath, sorted(names)):
            if not path.name.startswith(".") and path.suffix.lower() in modality.suffixes:
                yield path


def _refuse(error: OSError) -> None:
    raise EyecatchError(
        f"the folder {error.filename} can't be read: {error.strerror}.",
        "Allow reading it, or move it out of the folder that is searched.",
    )
