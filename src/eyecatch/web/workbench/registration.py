"""From a form to a dataset: a look at each table, a spec, and a job that prepares it."""

import os
import sys
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from eyecatch.api.submitting import submission
from eyecatch.data import LabelledSpec, Spec, drafting
from eyecatch.data.labelled.spec import TABLES
from eyecatch.data.reading import Layout
from eyecatch.errors import EyecatchError
from eyecatch.jobs import Job, JobOptions
from eyecatch.web.workbench.uploads import SPEC, Upload
from eyecatch.workspace import Workspace, folder_name

PRIORITY = 1
"""Someone is waiting for it, while training that it interrupts loses nothing."""


class Look(BaseModel):
    """A table to guess the roles of."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    table: Literal["events", "items", "users", "pairs", "classes"]
    path: str
    """A file or a glob on the server."""
    layout: dict[str, Any] = {}
    """A spec's keys on how the file is written, such as `separator`."""


def preview(look: Look) -> drafting.Guess | None:
    """A folder of class folders has nothing to guess."""
    layout, path = Layout.parse(look.layout, ""), _absolute(look.path)
    match look.table:
        case "events":
            return drafting.guess_events(path, layout)
        case "pairs":
            return drafting.guess_pairs(path, layout)
        case "classes":
            if not Path(path).is_dir():
                return drafting.guess_files(path, layout)
            if not any(Path(path).glob("[!.]*/")):
                raise EyecatchError(
                    f"{path} holds no folders.",
                    "Put each class into a folder, or give a table of the files and their classes.",
                )
            return None
    return drafting.guess_side(path, layout, look.table.removesuffix("s"))


def spec_text(values: dict[str, Any]) -> str:
    """Check a spec, and write it so that it means the same from any folder."""
    values = {name: each if name == "encoders" else _pinned(each) for name, each in values.items()}
    spec = (LabelledSpec if values.keys() & TABLES else Spec).parse(values, "").resolved()
    folder_name(spec.name)
    for key in ("images", "audio"):
        if (folder := values.get("items", {}).get(key)) and not Path(folder).is_dir():
            raise EyecatchError(f"{folder} is not a folder.", "Check the path.", key=f"items.{key}")
    return drafting.write_spec(
        spec.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    )


def register(values: dict[str, Any], home: Workspace) -> Job:
    """Queue the preparation."""
    text = spec_text(values)
    (path := Upload.begin(home).folder / SPEC).write_text(text, encoding="utf-8")
    with submission(home) as batch:
        command = [sys.executable, "-P", "-m", "eyecatch", "data", "add", str(path)]
        about = {"name": f"add-{batch.next_id}", "settings": {"adds": values["name"]}}
        batch.add(command, JobOptions(priority=PRIORITY), tracked=False, **about)
    return batch.jobs[0]


def _pinned(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    pinned = table | {k: _absolute(table[k]) for k in ("path", "images", "audio") if k in table}
    # Paths in a table's cells start from the spec's folder, which its user has never seen.
    for folder, column in (("images", "image_column"), ("audio", "audio_column")):
        if column in table and isinstance(table.get("path"), str):
            pinned.setdefault(folder, str(Path(pinned["path"]).parent))
    return pinned


def _absolute(paths: Any) -> Any:
    match paths:
        case dict():
            return {split: _absolute(each) for split, each in paths.items()}
        case list():
            return list(map(_absolute, paths))
        case str() if "\0" in paths:
            raise EyecatchError(f"{paths!r} is no path.", "Check it.")
        case str():
            return str(Path(os.path.expanduser(paths.strip())).absolute())  # noqa: PTH111
    return paths
