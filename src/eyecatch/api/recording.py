"""Runs for anyone's training script."""

import atexit
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from eyecatch import tracking
from eyecatch.errors import EyecatchError
from eyecatch.ranks import restarted, speaks
from eyecatch.tracking import Recorder, Run, RunRecord
from eyecatch.tracking.in_job import retried, take_job_run
from eyecatch.tracking.recorder import plain_settings
from eyecatch.workspace import Folder, Workspace


def start_run(
    name: str | None = None,
    *,
    settings: Any = None,
    seed: int | None = None,
    dataset: str | None = None,
    group: str | None = None,
    resume: bool = False,
    workspace: Folder = None,
) -> Recorder:
    """Begin a run to log to. It ends with its `with` block, or with the program.

    In a job, the first run with no other `name` is the job's own. With `resume`, a run of this name
    goes on if there is one. `settings` is a mapping, an `argparse` namespace or a dataclass.
    """
    if not speaks():
        return Recorder(None)
    home = Workspace.locate(workspace)
    given: dict[str, Any] = {"seed": seed, "group": group}
    if dataset:
        from eyecatch.data import open_dataset  # Slow to import, and most scripts name none.

        given["dataset"] = open_dataset(dataset, home).ref
    chosen = plain_settings(settings or {})
    given = {key: value for key, value in given.items() if value is not None}
    run = _find_or_create(name, home, resume)
    with ExitStack() as stack:
        record = stack.enter_context(run.claimed())
        if record.model:
            raise EyecatchError(
                f'the run "{record.name}" is of built-in training.', "Log under another name."
            )
        changes = {"state": "running", "error": None, "settings": record.settings | chosen}
        run.update(**changes, **given)
        claim = stack.pop_all()
    recorder, owner = Recorder(run, claim.close), os.getpid()

    def finish() -> None:
        if os.getpid() == owner:
            recorder.finish(None if hasattr(sys, "ps1") else getattr(sys, "last_value", None))

    atexit.register(finish)
    claim.callback(atexit.unregister, finish)
    return recorder


def _find_or_create(name: str | None, home: Workspace, resume: bool) -> Run:
    if (own := take_job_run(name, home)) and not own.record().model:
        return own
    if name is None:
        if resume:
            raise EyecatchError("a run can't be resumed without its name.", "Give one.")
        script = Path(sys.argv[0]).stem.strip("-_") if sys.argv[0].endswith(".py") else ""
        return tracking.create_run(RunRecord(name=script or "run"), home, numbered=True)
    existing = tracking.find_run(name, home)
    if existing and (resume or restarted() or retried()):
        return existing
    return tracking.create_run(RunRecord(name=name), home)
