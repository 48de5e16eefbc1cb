"""Finding the photos in a folder."""

import os
from pathlib import Path

from eyecatch.errors import EyecatchError

SUFFIXES = {".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def find_images(folder: Path) -> dict[str, Path]:
    """Map the stem of each photo under `folder` to its path. Hidden names are skipped."""
    if not folder.is_dir():
        raise EyecatchError(f"{folder} is not a folder.", "Give the folder that holds the photos.")
    found: dict[str, Path] = {}
    visited: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent)
        # Links can lead to one folder twice, or round in a circle.
        if (real := here.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = here / name
            if name.startswith(".") or path.suffix.lower() not in SUFFIXES:
                continue
            first = found.setdefault(path.stem, path)
            if first is not path and os.path.realpath(first) != os.path.realpath(path):
                raise EyecatchError(
                    f'two photos are named "{path.stem}": {first} and {path}.',
                    "Keep one, or name each item's file with image_column.",
                )
    return found


def _refuse(error: OSError) -> None:
    raise EyecatchError(
        f"the folder {error.filename} can't be read: {error.strerror}.",
        "Allow reading it, or move it out of the photos' folder.",
    )
