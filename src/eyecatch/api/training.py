"""Starting and resuming runs."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from eyecatch import data, tracking
from eyecatch.data import Dataset
from eyecatch.errors import EyecatchError
from eyecatch.models import parse_settings
from eyecatch.tracking import RunRecord
from eyecatch.training import ClickTask, Result, fit
from eyecatch.workspace import Folder, Workspace

LIBRARIES = ("eyecatch", "torch", "numpy", "duckdb")


def train(
    dataset: str | Dataset,
    model: str = "dicm",
    *,
    name: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    threads: int | None = None,
    workspace: Folder = None,
) -> Result:
    """Train a model until validation stops improving, and test the best weights.

    `settings` overrides the model's defaults, as in `{"epochs": 3}`. The run is stored beside its
    dataset, under `name` or else as `DATASET-MODEL-1`.
    """
    chosen = parse_settings(model, settings or {})
    if not 0 <= seed < 2**63:
        raise EyecatchError(f"the seed {seed} is out of range.", "Use one from 0 to 2^63 - 1.")
    if isinstance(dataset, Dataset):
        workspace, dataset = workspace or dataset.workspace.root, dataset.ref
    home = Workspace.locate(workspace)
    opened = data.open_dataset(dataset, home)
    task = ClickTask(opened, model, chosen, seed)
    record = RunRecord(
        name=f"{opened.name}-{model}" if name is None else name,
        model=model,
        dataset=opened.ref,
        seed=seed,
        settings=chosen.model_dump(mode="json"),
        versions={"python": platform.python_version()} | {lib: version(lib) for lib in LIBRARIES},
    )
    run = tracking.create_run(record, home, numbered=name is None)
    with run.claimed() as record:
        return Result(run=record.name, **fit(task, chosen, run, threads))


def resume(run: str, *, threads: int | None = None, workspace: Folder = None) -> Result:
    """Go on from a run's last checkpoint, to the end that it would have reached unbroken."""
    home = Workspace.locate(workspace)
    stored = tracking.open_run(run, home)
    with stored.claimed() as record:
        if record.state == "done":
            raise EyecatchError(
                f'the run "{run}" is done, so there is nothing to resume.',
                f'See how it did with "eyecatch runs show {run}", or train a new one.',
            )
        settings = parse_settings(record.model, record.settings)
        dataset = data.open_dataset(record.dataset, home)
        task = ClickTask(dataset, record.model, settings, record.seed)
        return Result(run=run, **fit(task, settings, stored, threads))
