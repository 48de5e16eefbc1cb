"""Putting commands in the queue, one or a grid of them."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from eyecatch.errors import EyecatchError
from eyecatch.jobs import Job, JobOptions, Store, commands, open_store, transitions
from eyecatch.jobs.gpus import visible_gpus
from eyecatch.jobs.waiting import explained
from eyecatch.tracking.logs import check_pattern
from eyecatch.tracking.settings import plain_settings
from eyecatch.workspace import Folder, Workspace, folder_name

MOST_JOBS = 1000
"""That one grid may make."""

Command = Sequence[str | os.PathLike[str] | int | float]
Grid = Mapping[str, Sequence[Any]]


def submit_job(
    command: Command,
    *,
    name: str | None = None,
    dataset: str | None = None,
    group: str | None = None,
    folder: Folder = None,
    workspace: Folder = None,
    **options: Any,
) -> Job:
    """Queue a command, to run in `folder`, or else the current one, with the current environment.

    `options` are the fields of `JobOptions`, such as `priority`, `retries`, `gpus` and `after`.
    """
    options |= {"name": name, "dataset": dataset, "group": group, "folder": folder}
    return submit_grid(command, {}, workspace=workspace, **options)[0]


def submit_grid(
    command: Command,
    grid: Grid,
    *,
    name: str | None = None,
    dataset: str | None = None,
    group: str | None = None,
    folder: Folder = None,
    rehearse: bool = False,
    workspace: Folder = None,
    **options: Any,
) -> list[Job]:
    """Queue a command once for each combination of values, filled in for `{KEY}`, as a group.

    To `rehearse` is to check and return the jobs, and leave the queue as it was.
    """
    home, words = Workspace.locate(workspace), _words(command)
    chosen = JobOptions.parse(options, "the job's options")
    for key in grid:
        if not any(f"{{{key}}}" in word for word in words):
            raise EyecatchError(
                f'the grid has "{key}", but the command has no {{{key}}} to fill in.',
                f"Write it where the value goes, as in --{key} {{{key}}}.",
                key="command",
            )
    points = combinations(grid)
    if dataset and not chosen.after:
        dataset = pin_dataset(dataset, home)
    stem = commands.program_name(words) if name is None else name
    with submission(home, folder) as batch:
        if grid and group is None:
            group = f"{stem}-grid-{batch.next_id}"
        for point in points:
            filled = commands.fill(words, point)
            values = {k: commands.typed(v) if isinstance(v, str) else v for k, v in point.items()}
            batch.add(
                filled,
                chosen,
                name=stem if name is not None and not grid else f"{stem}-{batch.next_id}",
                dataset=dataset,
                group=group,
                settings=commands.read_settings(filled) | plain_settings(values),
            )
        if rehearse:
            batch.store.connection.rollback()
    return batch.jobs


def combinations(grid: Grid, times: int = 1) -> list[dict[str, Any]]:
    """Return each choice of one value a key, if `times` as many jobs are within the limit."""
    for key, values in grid.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise EyecatchError(f'the grid has no list of values for "{key}".', "Give one or more.")
    if (count := times * math.prod(map(len, grid.values()))) > MOST_JOBS:
        raise EyecatchError(
            f"that would be {count:,} jobs, and one command queues at most {MOST_JOBS:,}.",
            "Try fewer values, or queue it in parts that share a group.",
        )
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def pin_dataset(name: str, home: Workspace) -> str:
    from eyecatch.data import open_any_dataset  # Slow to import, and most jobs name none.

    return open_any_dataset(name, home).ref


@dataclass
class Submission:
    """Jobs that enter the queue together, or not at all."""

    store: Store
    folder: Path
    jobs: list[Job]

    @property
    def next_id(self) -> int:
        return self.store.next_id()

    @cached_property
    def has_gpus(self) -> bool:
        """Whether the worker has any, or would have if it were started from here."""
        return bool(worker.gpus if (worker := self.store.worker()) else visible_gpus())

    def add(self, command: Sequence[str], options: JobOptions, **fields: Any) -> None:
        for name in (fields["name"], fields.get("group")):
            if name is not None:
                folder_name(name)
        for pattern in options.patterns:
            check_pattern(pattern)
        for word in (*command, str(self.folder)):
            if re.search("[\0\ud800-\udfff]", word):
                raise EyecatchError(
                    f"{word!r} isn't text in UTF-8, so the queue can't store it.",
                    "Rename it, or put the command in a script.",
                )
        place = {"id": self.next_id, "command": tuple(command), "folder": str(self.folder)}
        job = Job(**place, **dict(options), **fields)
        self.jobs.append(transitions.submit(self.store, job, os.environ))


def job_folder(folder: Folder) -> Path:
    return Path(os.path.expanduser(folder or ".")).absolute()  # noqa: PTH111 - Path's raises on "~x"


@contextmanager
def submission(home: Workspace, folder: Folder = None) -> Iterator[Submission]:
    if not os.path.isdir(place := job_folder(folder)):  # noqa: PTH112 - Path's raises on some names
        raise EyecatchError(
            f"there is no folder {place} to run in.", "Choose one that exists.", key="folder"
        )
    with open_store(home, create=True) as store, store.transaction():
        yield (batch := Submission(store, place, []))
        batch.jobs = explained(batch.jobs, store.worker())


def _words(command: Command) -> list[str]:
    if isinstance(command, str) or not command or not str(command[0]):
        raise EyecatchError(
            "a job needs a program and its arguments, each a word of its own.",
            'As in "eyecatch jobs submit -- python train.py", or ["python", "train.py"].',
        )
    return [str(word) for word in command]
