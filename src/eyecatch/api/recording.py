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
from eyecatch.tracking.in_job import create_run_in_job, job_run, retried, take_turn
from eyecatch.tracking.settings import plain_settings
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
        from eyecatch.data import open_any_dataset  # Slow to import, and most scripts name none.

        given["dataset"] = open_any_dataset(dataset, home).ref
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
    recorder = Recorder(run, claim.close, resumes=resume)

    def finish() -> None:
        recorder.finish(None if hasattr(sys, "ps1") else getattr(sys, "last_value", None))

    atexit.register(finish)
    claim.callback(atexit.unregister, finish)
    return recorder


def _find_or_create(name: str | None, home: Workspace, resume: bool) -> Run:
    own = job_run(home)
    if own and name in (None, (job := own.record()).name):
        if not (turn := take_turn(own)) and not job.model:
            return own
        name = f"{job.name}-part-{turn + 1}"
    if name is None:
        if resume:
            raise EyecatchError("a run can't be resumed without its name.", "Give one.")
        script = Path(sys.argv[0]).stem.strip("-_") if sys.argv[0].endswith(".py") else ""
        return tracking.create_run(RunRecord(name=script or "run"), home, numbered=True)
    existing = tracking.find_run(name, home)
    if existing and (resume or _is_earlier_attempt(existing.record(), own)):
        return existing
    return create_run_in_job(RunRecord(name=name), home)


def _is_earlier_attempt(record: RunRecord, own: Run | None) -> bool:
    """Tell whether this very job, or this very `torchrun`, made a run before it tried again."""
    if own:
        return (retried() or restarted()) and record.name in own.record().offspring
    import psutil

    return restarted() and record.created.timestamp() >= psutil.Process(os.getppid()).create_time()
