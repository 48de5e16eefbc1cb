"""What each rank does to train a run, a lone one too. Only the leader reads or writes runs."""

import shlex
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from eyecatch import data, tracking
from eyecatch.api.kinds import Kind
from eyecatch.api.planning import (
    Request,
    earlier_attempt,
    library_versions,
    plan,
    resumable,
    same_training,
)
from eyecatch.errors import EyecatchError
from eyecatch.models import parse_settings
from eyecatch.progress import notify
from eyecatch.ranks import restarted, torchrun_ranks
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.origin import dataset_of
from eyecatch.tracking import Run, RunRecord
from eyecatch.tracking.in_job import create_run_in_job, retried, take_job_run
from eyecatch.training.process import using_threads
from eyecatch.training.task import Task
from eyecatch.workspace import Workspace


def work(order: dict[str, Any], exchange: Exchange) -> dict[str, Any]:
    """Carry out a request together with the other ranks, and return the run's result."""
    request, home = Request(**order["request"]), Workspace(Path(order["workspace"]))
    _require_agreement(_terms(request), exchange)
    with ExitStack() as claim:
        planned, run = _find_run(request, home, claim) if exchange.leads else (None, None)
        record = RunRecord(**exchange.announce(planned and planned.model_dump(mode="json")))
        if record.state == "done":
            return {"run": record.name, **record.result}
        model, ref, seed = record.built_in()
        settings, kind = parse_settings(model, record.settings), Kind.of(model)
        dataset = dataset_of(record, home) if record.refit else data.open_any_dataset(ref, home)
        _require_agreement({f"the contents of {dataset.ref}": dataset.fingerprint[:12]}, exchange)
        start = {"first_row": record.first_row, "warm": record.warm_start is not None}
        with using_threads(order["threads"]):
            task = kind.task(dataset, model, settings, seed, exchange, **start)
        _require_agreement({"the device": task.device.type}, exchange)
        if record.warm_start and not exchange.announce(run and run.checkpoint.exists()):
            _start_warm(task, record, home)
        # The run is made last, so that a refusal on any rank leaves none behind.
        exchange.gather(None)
        if exchange.leads:
            if not run:
                run = create_run_in_job(record, home, numbered=request.name is None)
                record = claim.enter_context(run.claimed())
            run.update(
                **dict(record)
                | {
                    "state": "running",
                    "name": run.record().name,
                    "local_ranks": order["local_ranks"],
                }
            )
        name = exchange.announce(run and run.record().name)
        exchange.last_words = partial(_record_failure, run, name)
        return {"run": name, **kind.fit(task, settings, run, order["threads"])}


def _find_run(request: Request, home: Workspace, claim: ExitStack) -> tuple[RunRecord, Run | None]:
    """Return the record to train by, and its run, claimed, if that exists already.

    torchrun and the queue start a command again as it was, which must then go on where it stopped.
    """
    record = plan(request, home)
    if request.command != "resume":
        own, again = take_job_run(request.name, home), restarted() or retried()
        if own and not own.record().model:
            blank = claim.enter_context(own.claimed())
            kept = blank.model_dump(
                include={"name", "created", "group", "job", "notes", "offspring"}
            )
            return record.model_copy(update=kept), own
        earlier = None
        if own and same_training(own.record(), record, any_version=True):
            earlier = own.record()
        elif again or torchrun_ranks():
            earlier = earlier_attempt(request, record, home, finished_too=again)
        if not earlier or earlier.state == "done":
            return earlier or record, None
        notify(f'Resuming the unfinished run "{earlier.name}".')
        record = earlier
    run = tracking.open_run(record.name, home)
    return resumable(claim.enter_context(run.claimed())), run


def _start_warm(task: Task[Any], record: RunRecord, home: Workspace) -> None:
    if not task.exchange.leads:
        return task.start_from(None)
    parent = tracking.open_run(record.warm_start or "", home)
    parent.trained()
    task.start_from(parent.weights)
    which = "new" if record.first_row else "held-out" if record.refit else "old"
    rows = f"{task.rows['train']:,} {which} rows"
    return notify(f'Going on from "{record.warm_start}", with {rows} of {record.dataset}.')


def _terms(request: Request) -> dict[str, Any]:
    versions = library_versions()
    terms = {f"the {key}": value for key, value in request.model_dump(exclude={"settings"}).items()}
    terms |= {f"the setting {key}": value for key, value in request.settings.items()}
    return terms | {f"the version of {name}": versions[name] for name in ("eyecatch", "torch")}


def _require_agreement(terms: dict[str, Any], exchange: Exchange) -> None:
    ours, *others = exchange.gather(terms)
    for rank, theirs in enumerate(others if exchange.leads else [], 1):
        for key in ours | theirs:
            if ours.get(key) != theirs.get(key):
                one, other = ("none" if t.get(key) is None else t[key] for t in (ours, theirs))
                raise EyecatchError(
                    f"the ranks disagree about {key}: rank 0 has {one}, and rank {rank} {other}.",
                    "Give every machine the same command, the same libraries, and the same dataset "
                    'or a share of it from "eyecatch data share".',
                )


def _record_failure(run: Run | None, name: str, cause: str) -> str:
    if run and run.record().state != "done":
        run.update(state="failed", error=cause)
    again = (
        "run the same command again" if torchrun_ranks() else f"eyecatch resume {shlex.quote(name)}"
    )
    return f"{cause}\nAll ranks have ended. To go on from the last checkpoint: {again}"
