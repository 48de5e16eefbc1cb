"""The forms that queue work: what they would do, the command that does the same, and doing it."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from eyecatch.api.changes import parse_grid, split_values
from eyecatch.api.submitting import job_folder, submit_grid
from eyecatch.api.sweeps import plan_sweep, queue_train, sweep
from eyecatch.errors import EyecatchError
from eyecatch.formatting import command, setting
from eyecatch.jobs import Job
from eyecatch.models import settings_class
from eyecatch.tracking import RunRecord, find_run
from eyecatch.tracking.runs import name_taken
from eyecatch.web.workbench.fields import fields_of
from eyecatch.workspace import Workspace

QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*["]""", re.DOTALL)


class Plan(BaseModel):
    """What a form would queue."""

    jobs: int
    command: str


class _Form(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid")

    name: str | None = None
    priority: int | None = None
    gpus: int | None = None
    retries: int | None = None
    time_limit: str | None = None

    def _given(self, *keys: str) -> dict[str, Any]:
        chosen = {*keys, *_Form.model_fields}
        return self.model_dump(include=chosen, exclude_none=True, exclude_defaults=True)


class TrainingForm(_Form):
    """Built-in training. Several models, values or seeds make a sweep, whose group is `name`."""

    dataset: str
    models: list[str] = Field(min_length=1)
    settings: dict[str, Any] = {}
    """For each key, one value, a list of them, or a text such as `0.1, 0.3`."""
    seeds: int = Field(1, ge=1, le=1000)
    seed: int = 0
    warm_start: str | None = None
    ranks: int | None = None
    threads: int | None = Field(None, ge=1, le=1024)

    def plan(self, home: Workspace) -> Plan:
        fixed, grid = self._values()
        options = self._given("ranks", "threads")
        options.pop("name", None)
        jobs = len(plan_sweep(self.dataset, self.models, grid, self._seeds, fixed, home, options))
        if self.name and not self._is_sweep(grid) and find_run(self.name, home):
            raise name_taken(self.name)
        words = ["sweep" if self._is_sweep(grid) else "train", self.dataset]
        words += _options(("model", model) for model in self.models)
        words += _options(("set", f"{key}={value}") for key, value in fixed.items())
        words += _options(("grid", f"{key}={','.join(values)}") for key, values in grid.items())
        words += _options(self._given("seed", "seeds", "warm_start", "ranks", "threads").items())
        words += [] if self._is_sweep(grid) else ["--queue"]
        return Plan(jobs=jobs, command=command(*words, workspace=_unless_default(home)))

    def queue(self, home: Workspace) -> list[Job]:
        fixed, grid = self._values()
        how = self._given("ranks", "threads", "warm_start")
        how |= {"settings": fixed, "workspace": home.root}
        if self._is_sweep(grid):
            return sweep(self.dataset, self.models, grid=grid, seeds=self._seeds, **how).jobs
        return [queue_train(self.dataset, self.models[0], seed=self.seed, **how)]

    @property
    def _seeds(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    def _is_sweep(self, grid: dict[str, list[str]]) -> bool:
        several = bool(grid or self.models[1:] or self.seeds > 1)
        if several and self.warm_start:
            raise EyecatchError(
                "a sweep trains from nothing.",
                "Give one model, one seed and one value of each setting.",
                key="warm_start",
            )
        return several

    def _values(self) -> tuple[dict[str, str], dict[str, list[str]]]:
        """Return the settings that have one value, and those that have several."""
        lists = {f.key for m in self.models for f in fields_of([settings_class(m)]) if f.is_list}
        found = {}
        for key, given in self.settings.items():
            found[key] = list(dict.fromkeys(filter(None, _split(given, key in lists))))
        fixed = {key: values[0] for key, values in found.items() if len(values) == 1}
        return fixed, {key: values for key, values in found.items() if values[1:]}


class CommandForm(_Form):
    """Any command."""

    command: str = Field(min_length=1)
    """Its words are parted and quoted as in a shell, but no shell runs it."""
    grid: str = ""
    """A line such as `lr=0.1,0.3` for each `{lr}` in the command."""
    folder: str | None = None
    dataset: str | None = None
    group: str | None = None
    preemptible: bool = False

    def plan(self, home: Workspace) -> Plan:
        grid, options = self._grid(), self._given("dataset", "group", "preemptible")
        jobs = len(self.queue(home, rehearse=True))
        words = ["jobs", "submit", *_options(options.items())]
        words += _options(("grid", f"{key}={','.join(values)}") for key, values in grid.items())
        folder = job_folder(self.folder)
        line = command(*words, workspace=home.root if self.folder else _unless_default(home))
        start = f"cd {shlex.quote(str(folder))} && " * bool(self.folder)
        return Plan(jobs=jobs, command=f"{start}{line} -- {shlex.join(self._words())}")

    def queue(self, home: Workspace, *, rehearse: bool = False) -> list[Job]:
        options = self._given("dataset", "group", "preemptible", "folder")
        return submit_grid(
            self._words(), self._grid(), rehearse=rehearse, workspace=home.root, **options
        )

    def _grid(self) -> dict[str, list[str]]:
        return parse_grid([line for line in self.grid.splitlines() if line.strip()])

    def _words(self) -> list[str]:
        text = re.sub(r"\\\r?\n", "", self.command)
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise EyecatchError(f"{error}.", "Close each quote.", key="command") from None
        for word in re.findall("[;|&<>]+", QUOTED.sub("", text)):
            raise EyecatchError(
                f'no shell reads the command, so "{word}" would be mere text.',
                "Put it in quotes, or for a shell, write: sh -c '...'",
                key="command",
            )
        return words


def clone_of(record: RunRecord, job: Job | None) -> dict[str, Any]:
    """Return the fields of the form that would make such a run again."""
    if not record.model:
        if not job:
            raise EyecatchError(
                f'the run "{record.name}" has no job, so its command isn\'t known.',
                "Type the command into a new form.",
            )
        fields = {"command": shlex.join(job.command), "folder": job.folder, "group": job.group}
        return fields | {"dataset": job.dataset, "gpus": job.gpus or None}
    # Some defaults follow from the encoder.
    kept = {key: record.settings[key] for key in record.settings.keys() & {"encoder"}}
    defaults = settings_class(record.model).parse(kept, "").model_dump(mode="json")
    changed = kept | {
        key: value for key, value in record.settings.items() if value != defaults.get(key)
    }
    fields = {f"settings.{key}": setting(value) for key, value in changed.items()}
    start = {"seed": record.seed or None, "warm_start": record.warm_start}
    return {"dataset": record.dataset, "models": record.model, **fields, **start}


def _split(given: object, is_list: bool) -> list[str]:
    """`200,80` is one list of widths, and `[200,80], [64]` two."""
    if isinstance(given, list):
        if is_list and not any(isinstance(each, list) for each in given):
            return [setting(given)]
        return [f"[{setting(each)}]" if is_list else setting(each) for each in given]
    text = setting(given)
    return [text.strip()] if is_list and "[" not in text else split_values(text)


def _options(pairs: Iterable[tuple[str, object]]) -> list[str]:
    words = []
    for key, value in pairs:
        words += [f"--{key.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


def _unless_default(home: Workspace) -> Path | None:
    return None if home == Workspace.locate("eyecatch-workspace") else home.root
