"""Starting and resuming runs, in this process or on several ranks."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from eyecatch import tracking
from eyecatch.api.planning import Request, plan
from eyecatch.data import AnyDataset
from eyecatch.errors import EyecatchError
from eyecatch.ranks import TIMEOUT, torchrun_ranks
from eyecatch.ranks.launcher import Brief, launch, threads_for
from eyecatch.scoring import Measured
from eyecatch.tracking.traffic import Traffic
from eyecatch.workspace import Folder, Workspace

MOST_LOCAL_RANKS = 64
SHORTEST_TIMEOUT, LONGEST_TIMEOUT = 3, 86_400


class Result(BaseModel):
    """How a finished run did, with the weights that were best on validation."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    run: str
    valid: Measured | None
    """`None` where the dataset has no validation split."""
    test: Measured
    measured_on: str | None = None
    """For a refit: the run that it was made from, whose metrics these are."""
    best_step: int | None = None
    """This and the next two are `None` for a model that is fitted in one go."""
    steps: int | None = None
    epochs: float | None = None
    samples_per_second: float
    """Over all training steps, with the loader and without validation or checkpoints."""
    traffic: Traffic | None = None
    """Of the model server, for the models that use it."""


def train(
    dataset: str | AnyDataset,
    model: str | None = None,
    *,
    name: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    warm_start: str | None = None,
    ranks: int | None = None,
    threads: int | None = None,
    timeout: float = TIMEOUT,
    workspace: Folder = None,
) -> Result:
    """Train a model until validation stops improving, and test its best weights.

    By default, the model is the one that suits the dataset.
    `settings` overrides the model's defaults, as in `{"epochs": 3}`. The run is stored beside its
    dataset, under `name` or else as `DATASET-MODEL-1`. With `warm_start`, it takes that run's
    model, settings and weights, and trains on the rows that have been appended since.
    `ranks` starts that many processes, which all end if one is silent for `timeout` seconds.
    """
    if isinstance(dataset, AnyDataset):
        workspace, dataset = workspace or dataset.workspace.root, dataset.ref
    request = Request(
        command="train",
        dataset=dataset,
        model=model,
        name=name,
        seed=seed,
        settings=settings,
        run=warm_start,
    )
    return _carry_out(request, Workspace.locate(workspace), ranks, threads, timeout)


def resume(
    run: str,
    *,
    ranks: int | None = None,
    threads: int | None = None,
    timeout: float = TIMEOUT,
    workspace: Folder = None,
) -> Result:
    """Go on from a run's last checkpoint, to the end that it would have reached unbroken.

    By default it has as many `ranks` as before. Any other number will do too.
    """
    home = Workspace.locate(workspace)
    if ranks is None and not torchrun_ranks():
        ranks = tracking.open_run(run, home).record().local_ranks
    return _carry_out(Request(command="resume", run=run), home, ranks, threads, timeout)


def refit(
    run: str,
    *,
    name: str | None = None,
    settings: Mapping[str, Any] | None = None,
    ranks: int | None = None,
    threads: int | None = None,
    timeout: float = TIMEOUT,
    workspace: Folder = None,
) -> Result:
    """Make a new run that takes `run` on through its validation and test rows, the newest events.

    Nothing is left to measure it on, so it reports the metrics of `run`.
    """
    request = Request(command="refit", run=run, name=name, settings=settings)
    return _carry_out(request, Workspace.locate(workspace), ranks, threads, timeout)


def _carry_out(
    request: Request, home: Workspace, ranks: int | None, threads: int | None, timeout: float
) -> Result:
    given = torchrun_ranks()
    check_ranks(ranks, given, timeout)
    ranks = 1 if given else ranks or 1
    if ranks > 1:
        threads = threads or threads_for(ranks)
    order = {
        "request": request.model_dump(mode="json"),
        "workspace": str(home.root),
        "threads": threads,
        "local_ranks": ranks,
    }
    if ranks > 1:
        # A mistake is found here in an instant, before any rank has loaded torch.
        plan(request, home)
        brief = Brief(
            work="eyecatch.api.rank:work",
            argument=order,
            ranks=ranks,
            threads=threads or 1,
            timeout=timeout,
        )
        with home.scratch() as scratch:
            return Result(**launch(brief, scratch))
    # Imported here because a process that only starts ranks does without torch.
    from eyecatch.api.rank import work
    from eyecatch.ranks.exchange import Exchange
    from eyecatch.ranks.member import serve_torchrun

    return Result(**(serve_torchrun(work, order, timeout) if given else work(order, Exchange())))


def check_ranks(ranks: int | None, given: int | None, timeout: float) -> None:
    """Refuse what can't be started. `given` is the number of ranks that torchrun started."""
    if given and ranks not in (None, given):
        raise EyecatchError(
            f"--ranks is {ranks}, but torchrun started {given}.", "Leave it out under torchrun."
        )
    if not given and ranks is not None and not 1 <= ranks <= MOST_LOCAL_RANKS:
        raise EyecatchError(
            f"{ranks} ranks can't be started.",
            f"Use 1 to {MOST_LOCAL_RANKS} on one machine.",
            key="ranks",
        )
    if not SHORTEST_TIMEOUT <= timeout <= LONGEST_TIMEOUT:
        raise EyecatchError(
            f"the timeout {timeout:g} is out of range.",
            f"Use {SHORTEST_TIMEOUT} to {LONGEST_TIMEOUT:,} seconds.",
        )
