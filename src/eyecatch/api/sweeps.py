"""Built-in training in the queue: one run, or a sweep over models, settings and seeds."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

from pydantic import BaseModel

from eyecatch import data, tracking
from eyecatch.api.planning import Request, plan, same_training
from eyecatch.api.submitting import Grid, Submission, combinations, submission
from eyecatch.api.suiting import default_model
from eyecatch.api.training import check_ranks
from eyecatch.errors import EyecatchError
from eyecatch.jobs import Job, JobOptions
from eyecatch.models import parse_settings, short_name
from eyecatch.ranks import TIMEOUT
from eyecatch.tracking import RunRecord
from eyecatch.tracking.runs import name_taken
from eyecatch.workspace import Folder, Workspace

CHECKPOINT_SECONDS = 120
"""The grace that training gets by default, in which it ends its step and saves."""


class Sweep(BaseModel):
    """A group of queued runs."""

    group: str
    jobs: list[Job]


def queue_train(
    dataset: str,
    model: str | None = None,
    *,
    name: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    warm_start: str | None = None,
    workspace: Folder = None,
    **options: Any,
) -> Job:
    """Check what `train` would do, and queue it.

    `options` are `ranks`, `threads` and `timeout`, and the fields of `JobOptions`.
    """
    request = Request(
        command="train",
        dataset=dataset,
        model=model,
        name=name,
        seed=seed,
        settings=settings,
        run=warm_start,
    )
    return _queue(request, Workspace.locate(workspace), options)


def queue_refit(
    run: str,
    *,
    name: str | None = None,
    settings: Mapping[str, Any] | None = None,
    workspace: Folder = None,
    **options: Any,
) -> Job:
    """Do the same for `refit`."""
    request = Request(command="refit", run=run, name=name, settings=settings)
    return _queue(request, Workspace.locate(workspace), options)


def queue_resume(run: str, *, workspace: Folder = None, **options: Any) -> Job:
    """Do the same for `resume`. The job's run is that run."""
    home = Workspace.locate(workspace)
    options["ranks"] = options.get("ranks") or tracking.open_run(run, home).record().local_ranks
    return _queue(Request(command="resume", run=run), home, options)


def sweep(
    dataset: str,
    models: str | Sequence[str] | None = None,
    *,
    grid: Grid | None = None,
    seeds: int | Sequence[int] = 1,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    workspace: Folder = None,
    **options: Any,
) -> Sweep:
    """Queue each model with each combination of `grid` and each seed, as the group `name`.

    A mistake in any of them queues none. All get their first seed before any gets its second.
    """
    home = Workspace.locate(workspace)
    trainings = plan_sweep(dataset, models, grid or {}, seeds, settings or {}, home, options)
    stem = dataset.partition("@")[0]
    with submission(home) as batch:
        group = f"{stem}-sweep-{batch.next_id}" if name is None else name
        for each in trainings:
            each.add(
                batch, f"{name or stem}-{short_name(str(each.record.model))}-{batch.next_id}", group
            )
    return Sweep(group=group, jobs=batch.jobs)


def plan_sweep(
    dataset: str,
    models: str | Sequence[str] | None,
    grid: Grid,
    seeds: int | Sequence[int],
    fixed: Mapping[str, Any],
    home: Workspace,
    options: Mapping[str, Any],
) -> "list[_Training]":
    """Check each of a sweep's trainings, and queue none."""
    models = _likely_model(dataset, home) if models is None else models
    models = list(dict.fromkeys([models] if isinstance(models, str) else models))
    seeds = range(seeds) if isinstance(seeds, int) else list(dict.fromkeys(seeds))
    if not models or not seeds:
        raise EyecatchError("a sweep needs a model and a seed.", "Give one or more of each.")
    for key in grid.keys() & fixed.keys():
        raise EyecatchError(f'"{key}" is both set and in the grid.', "Leave one of them out.")
    trainings: list[_Training] = []
    for seed, model, point in product(seeds, models, combinations(grid, len(models) * len(seeds))):
        chosen = {**fixed, **point}
        request = Request(command="train", dataset=dataset, model=model, seed=seed, settings=chosen)
        training = _Training.check(request, home, options)
        # Values such as 0.001 and 1e-3 are one.
        if not any(same_training(training.record, each.record) for each in trainings):
            trainings.append(training)
        dataset = trainings[0].record.dataset or dataset
    return trainings


def _queue(request: Request, home: Workspace, options: dict[str, Any]) -> Job:
    training = _Training.check(request, home, options)
    name, resumes = training.record.name, request.command == "resume"
    with submission(home) as batch:
        if request.name is None and not resumes:
            name = f"{name}-{batch.next_id}"
        elif not resumes and tracking.find_run(name, home):
            raise name_taken(name)
        for job in batch.store.jobs("queued", "running"):
            if (job.run or job.name) == name:
                raise EyecatchError(
                    f'the run "{name}" belongs to job {job.id}, which is {job.state}.',
                    "Wait for it or cancel it, or choose another name.",
                    key="name",
                )
        if resumes and training.record.state == "running":
            raise EyecatchError(f'the run "{name}" is still training.', "Wait for it, or stop it.")
        training.add(batch, name, training.record.group)
    return batch.jobs[0]


@dataclass(frozen=True)
class _Training:
    """A request that has been checked, and is ready for the queue."""

    request: Request
    record: RunRecord
    ranks: int
    words: list[str]
    options: JobOptions

    @classmethod
    def check(cls, request: Request, home: Workspace, given: Mapping[str, Any]) -> "_Training":
        given = {key: value for key, value in given.items() if value is not None}
        how = {key: given.pop(key) for key in ("ranks", "threads", "timeout") if key in given}
        check_ranks(how.get("ranks"), None, how.get("timeout", TIMEOUT))
        defaults = {"preemptible": True, "grace": CHECKPOINT_SECONDS}
        options = JobOptions.parse(defaults | given, "the job's options")
        late = options.after and request.command != "resume"
        record = _outline(request, home) if late else plan(request, home)
        words = _words(request, record)
        words += [word for key, value in how.items() for word in (f"--{key}", str(value))]
        return cls(request, record, how.get("ranks", 1), words, options)

    def add(self, batch: Submission, name: str, group: str | None) -> None:
        record, resumes = self.record, self.request.command == "resume"
        shown = {"model": record.model, "seed": record.seed, "warm_start": record.warm_start}
        batch.add(
            # With -P, nothing in the job's folder can stand in for a library.
            [sys.executable, "-P", "-m", "eyecatch", *self.words],
            self.options.model_copy(update={"gpus": self._gpus(batch)}),
            name=name,
            dataset=record.dataset,
            group=group,
            settings={k: v for k, v in shown.items() if v is not None} | self.request.settings,
            run=name if resumes else None,
            resumes=resumes,
        )

    def _gpus(self, batch: Submission) -> int:
        """Reserve one for each rank, unless it will train on the CPU."""
        device = self.record.settings.get("device", "auto")
        if device not in ("auto", "cpu", "cuda", "cuda:0"):
            raise EyecatchError(
                f'a queued run can\'t choose the device "{device}": the worker hands out the GPUs.',
                "Use auto, cpu or cuda.",
            )
        if "gpus" not in self.options.model_fields_set:
            wanted = device != "cpu" and (device != "auto" or batch.has_gpus)
            return self.ranks if wanted else 0
        gpus = self.options.gpus
        if gpus < self.ranks and device != "cpu" and (gpus or device != "auto"):
            raise EyecatchError(
                f"each rank needs a GPU of its own, so {gpus} are too few for {self.ranks}.",
                "Leave out --gpus, or set device=cpu.",
            )
        return gpus


def _likely_model(dataset: str, home: Workspace) -> str:
    """A dataset that an earlier job has yet to add is taken for a shop's."""
    with suppress(EyecatchError):
        return default_model(data.open_any_dataset(dataset, home))
    return "dicm"


def _outline(request: Request, home: Workspace) -> RunRecord:
    """Check what can be while the dataset, or the run to start from, may be still to come."""
    model = request.model or (None if request.run else _likely_model(request.dataset, home))
    settings = parse_settings(model, request.settings).model_dump() if model else request.settings
    stem = f"{request.dataset.partition('@')[0]}-{short_name(model or 'warm')}"
    default = stem if request.command == "train" else f"{request.run}-refit"
    return RunRecord(
        name=default if request.name is None else request.name,
        model=model,
        dataset=request.dataset or None,
        seed=request.seed,
        settings=settings,
        warm_start=request.run,
    )


def _words(request: Request, record: RunRecord) -> list[str]:
    """Write the command. It names no run, and so takes over its job's."""
    words = [request.command, request.run or ""]
    if request.command == "train":
        words = ["train", record.dataset or "", "--seed", str(request.seed)]
        words += ["--model", record.model] if record.model else []
        words += ["--warm-start", request.run] if request.run else []
    for key, value in request.settings.items():
        if value is not None:
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            words += ["--set", f"{key}={text}"]
    return words
