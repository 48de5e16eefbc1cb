"""From what a user asked for to the record of a run. It needs no torch, and changes no run."""

import platform
import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator
from pydantic_core import to_jsonable_python

from eyecatch import data, tracking
from eyecatch.api.kinds import Kind
from eyecatch.api.suiting import default_model, require_suited, with_encoder
from eyecatch.errors import EyecatchError
from eyecatch.models import parse_settings, short_name
from eyecatch.scoring.origin import dataset_of
from eyecatch.tracking import RunRecord
from eyecatch.workspace import Workspace

LIBRARIES = ("eyecatch", "torch", "numpy", "duckdb")
NOT_INHERITED = ("max_steps", "reset_tables")
REFIT_EPOCHS = 1


class Request(BaseModel):
    """A command as it was given, which must be the same on every rank."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    command: Literal["train", "resume", "refit"]
    dataset: str = ""
    model: str | None = None
    name: str | None = None
    seed: int = 0
    settings: dict[str, Any] = {}
    run: str | None = None
    """To resume, to refit or to warm-start from."""

    @field_validator("seed")
    @classmethod
    def _check_seed(cls, seed: int) -> int:
        if not 0 <= seed < 2**63:
            raise EyecatchError(
                f"the seed {seed} is out of range.", "Use one from 0 to 2^63 - 1.", key="seed"
            )
        return seed

    @field_validator("settings", mode="before")
    @classmethod
    def _fit_for_json(cls, settings: Mapping[str, Any] | None) -> Any:
        """A NumPy number becomes its text, which is parsed as if it had been typed."""
        return to_jsonable_python(dict(settings or {}), fallback=str)


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def plan(request: Request, home: Workspace) -> RunRecord:
    """Return the record of the run to resume, or of a new one, whose name may yet get a number."""
    if request.command == "resume":
        return resumable(tracking.open_run(request.run or "", home).record())
    parent = None if request.run is None else tracking.open_run(request.run, home).trained()
    if parent and request.command == "refit":
        return _plan_refit(request, parent)
    dataset = data.open_any_dataset(request.dataset, home)
    model, first_row = (
        request.model or (parent.built_in()[0] if parent else default_model(dataset)),
        0,
    )
    require_suited(model, dataset)
    if parent:
        if model != parent.model:
            raise EyecatchError(
                f'the run "{parent.name}" is a {parent.model} model, so it can\'t start {model}.',
                "Leave out --model, or train without --warm-start.",
            )
        if refusal := Kind.of(model).no_warm_start:
            raise EyecatchError(f"{model} {refusal}.", "Train it without --warm-start.")
        assert isinstance(dataset, data.Dataset)
        # With no new rows, the run goes through the old ones again.
        first_row = dataset.unseen_from(dataset_of(parent, home)) % len(dataset.train)
    settings = _settings(model, parent, with_encoder(request.settings, dataset))
    if "patience" in settings and not dataset.summary.rows["valid"]:
        raise EyecatchError(
            f"{dataset.ref} has no validation split, by which {model} would know when to stop.",
            "Give the spec one and add it again, or train item-knn, which needs none.",
        )
    return RunRecord(
        name=f"{dataset.name}-{short_name(model)}" if request.name is None else request.name,
        model=model,
        dataset=dataset.ref,
        seed=request.seed,
        settings=settings,
        versions=library_versions(),
        warm_start=request.run,
        first_row=first_row,
    )


def resumable(record: RunRecord) -> RunRecord:
    """Return a record if its run can go on."""
    record.built_in()
    if record.state == "done":
        raise EyecatchError(
            f'the run "{record.name}" is done, so there is nothing to resume.',
            f'See how it did with "eyecatch runs show {record.name}", or train a new one.',
        )
    if record.pruned:
        raise EyecatchError(f'the run "{record.name}" has been pruned.', "Train a new one.")
    return record


def same_training(one: RunRecord, other: RunRecord, *, any_version: bool = False) -> bool:
    """Whether two runs were asked to do the same, if need be on two versions of a dataset."""
    keys = ["model", "seed", "settings", "warm_start", "refit", "pruned"]
    keys.append("dataset_name" if any_version else "dataset")
    return all(getattr(one, key) == getattr(other, key) for key in keys)


def earlier_attempt(
    request: Request, planned: RunRecord, home: Workspace, *, finished_too: bool
) -> RunRecord | None:
    """Find the newest run that the same request began, and that nobody is training."""
    name = re.escape(planned.name) + (r"-\d+" if request.name is None else "")
    for record in reversed(tracking.list_runs(home)):
        fits = record.state != "running" and (finished_too or record.state != "done")
        if same_training(record, planned) and fits and re.fullmatch(name, record.name):
            return record
    return None


def _plan_refit(request: Request, parent: RunRecord) -> RunRecord:
    if Kind.of(model := parent.built_in()[0]).data != "events":
        raise EyecatchError(
            f"{model} {Kind.of(model).no_warm_start}.",
            f'Use "{parent.name}" as it is. To train on more, lower the shares that are held out.',
        )
    if parent.refit:
        raise EyecatchError(
            f'the run "{parent.name}" is a refit, and has seen its held-out rows already.',
            f'Append new events, and warm-start from "{parent.warm_start}".',
        )
    if parent.state != "done":
        raise EyecatchError(
            f'the run "{parent.name}" isn\'t done, so it has no test metrics to pass on.',
            'Let it finish first. "eyecatch resume" goes on with a run that stopped.',
        )
    passes = {"epochs": REFIT_EPOCHS} if "epochs" in parent.settings else {}
    settings = _settings(model, parent, passes | request.settings)
    if settings.get("reset_tables"):
        raise EyecatchError(
            "with reset_tables, a refit would forget all ids but those of the held-out rows.",
            "Leave it out.",
        )
    measured = {split: parent.result[split] for split in ("valid", "test")}
    return RunRecord(
        name=f"{parent.name}-refit" if request.name is None else request.name,
        model=parent.model,
        dataset=parent.dataset,
        seed=parent.seed,
        settings=settings,
        versions=library_versions(),
        warm_start=parent.name,
        refit=True,
        result=measured | {"measured_on": parent.name},
    )


def _settings(model: str, parent: RunRecord | None, changes: dict[str, Any]) -> dict[str, Any]:
    # A refit's number of epochs was for its one pass.
    own = (*NOT_INHERITED, "epochs") if parent and parent.refit else NOT_INHERITED
    inherited = {k: v for k, v in parent.settings.items() if k not in own} if parent else {}
    return parse_settings(model, inherited | changes).model_dump(mode="json")
