"""`eyecatch demo`, `train`, `resume`, `refit`, `prune` and `models`."""

import shlex
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import eyecatch
from eyecatch.api.changes import parse_changes
from eyecatch.cli import queueing
from eyecatch.cli.options import (
    ChangesOption,
    DatasetArgument,
    JsonOption,
    RanksOption,
    RunArgument,
    ThreadsOption,
    TimeoutOption,
    WorkspaceOption,
)
from eyecatch.errors import EyecatchError
from eyecatch.ranks import TIMEOUT, speaks

if TYPE_CHECKING:
    from eyecatch.api.training import Result

INTERRUPTED = 130
DEMO_METRICS = {
    "auc": "AUC, all products",
    "cold_auc": "AUC, new products",
    "gauc": "GAUC",
    "logloss": "log loss",
}

NameOption = Annotated[str | None, typer.Option(metavar="RUN", help="A name for the new run.")]

app = typer.Typer()


@app.command()
def demo(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Train din and dicm on a simulated shop. Downloads nothing."""
    from eyecatch.api.demo import run_demo
    from eyecatch.cli.display import print_json, print_table, print_text
    from eyecatch.formatting import command

    done = run_demo(workspace=workspace)
    if as_json:
        return print_json(done)
    din, dicm, folder = done.din, done.dicm, done.folder
    print("\nTest results on a simulated shop. Real shoppers are harder to predict than these.")
    print_table(
        ["", "din (ids)", "dicm (ids and pictures)"],
        [
            [name, getattr(din.test, key), getattr(dicm.test, key)]
            for key, name in DEMO_METRICS.items()
        ],
    )
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    steps = [
        ("data", "show", done.dataset),
        ("runs", "compare", din.run, dicm.run),
        ("predict", dicm.run, folder / "clicks.csv", "-o", "scores.csv"),
        ("train", done.dataset, "--model", "dicm", "--set", "pooling=max"),
    ]
    print_text(f"\nThe shop's photos, tables and spec are in {folder}. Try next:")
    print_text("\n".join(f"  {command(*step, workspace=workspace)}" for step in steps))
    print("For your own click log:\n  eyecatch data init clicks.csv > shop.toml")
    print("\nTo compare these runs in a browser, look inside them, and try them on a shopper:")
    return print_text(f"  {_as_typed(command('ui', workspace=workspace))}")


def _as_typed(command: str) -> str:
    """After `make demo`, the program is in a virtual environment that isn't on the PATH."""
    program = Path(sys.argv[0])
    if shutil.which("eyecatch") or program.name != "eyecatch":
        return command
    program = program.relative_to(Path.cwd()) if program.is_relative_to(Path.cwd()) else program
    return shlex.quote(str(program)) + command.removeprefix("eyecatch")


@app.command()
def train(
    dataset: DatasetArgument,
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help='See "eyecatch models". Default: by the dataset.'),
    ] = None,
    name: NameOption = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Decides all that is random.")] = 0,
    changes: ChangesOption = None,
    warm_start: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Go on from this run, on the rows appended since."),
    ] = None,
    ranks: RanksOption = None,
    threads: ThreadsOption = None,
    timeout: TimeoutOption = TIMEOUT,
    queue: queueing.QueueOption = False,
    priority: queueing.PriorityOption = None,
    gpus: queueing.GpusOption = None,
    after: queueing.AfterOption = None,
    retries: queueing.RetriesOption = None,
    time_limit: queueing.TimeLimitOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Train a model, and test its best weights."""
    job = queueing.given(
        priority=priority, gpus=gpus, after=after, retries=retries, time_limit=time_limit
    )
    verb = partial(
        eyecatch.queue_train if queue else eyecatch.train,
        dataset,
        model,
        name=name,
        seed=seed,
        settings=parse_changes(changes),
        warm_start=warm_start,
    )
    verb = partial(verb, ranks=ranks, threads=threads, timeout=timeout)
    _carry_out(verb, queue, job, as_json, workspace)


@app.command()
def resume(
    run: RunArgument,
    ranks: RanksOption = None,
    threads: ThreadsOption = None,
    timeout: TimeoutOption = TIMEOUT,
    queue: queueing.QueueOption = False,
    priority: queueing.PriorityOption = None,
    gpus: queueing.GpusOption = None,
    after: queueing.AfterOption = None,
    retries: queueing.RetriesOption = None,
    time_limit: queueing.TimeLimitOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Go on from a run's last checkpoint, on any number of ranks."""
    job = queueing.given(
        priority=priority, gpus=gpus, after=after, retries=retries, time_limit=time_limit
    )
    verb = partial(eyecatch.queue_resume if queue else eyecatch.resume, run)
    verb = partial(verb, ranks=ranks, threads=threads, timeout=timeout)
    _carry_out(verb, queue, job, as_json, workspace)


@app.command()
def refit(
    run: RunArgument,
    name: NameOption = None,
    changes: ChangesOption = None,
    ranks: RanksOption = None,
    threads: ThreadsOption = None,
    timeout: TimeoutOption = TIMEOUT,
    queue: queueing.QueueOption = False,
    priority: queueing.PriorityOption = None,
    gpus: queueing.GpusOption = None,
    after: queueing.AfterOption = None,
    retries: queueing.RetriesOption = None,
    time_limit: queueing.TimeLimitOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Take a run on through its held-out, newest events: the model to serve."""
    job = queueing.given(
        priority=priority, gpus=gpus, after=after, retries=retries, time_limit=time_limit
    )
    verb = partial(
        eyecatch.queue_refit if queue else eyecatch.refit,
        run,
        name=name,
        settings=parse_changes(changes),
    )
    verb = partial(verb, ranks=ranks, threads=threads, timeout=timeout)
    _carry_out(verb, queue, job, as_json, workspace)


@app.command()
def prune(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A dataset's name.")],
    keep: Annotated[int, typer.Option(metavar="N", help="The newest versions to leave alone.")] = 2,
    weights: Annotated[
        bool, typer.Option("--weights", help="Also drop the weights of the older versions' runs.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a dataset's old versions and their runs' checkpoints. Results and curves stay."""
    from eyecatch.cli.display import print_json, print_text
    from eyecatch.formatting import size

    done = eyecatch.prune(dataset, keep=keep, weights=weights, dry_run=dry_run, workspace=workspace)
    if as_json:
        return print_json(done)
    removed = {"": done.versions, "checkpoints of ": done.checkpoints, "weights of ": done.weights}
    for what, names in removed.items():
        if names:
            print_text(f"{'Would remove' if dry_run else 'Removed'} {what}{', '.join(names)}.")
    for version, runs in done.needed.items():
        print_text(f"Kept {version}, which these runs need: {', '.join(runs)}.")
    return print(
        f"That frees {size(done.bytes)}." if any(removed.values()) else "Nothing to prune."
    )


@app.command()
def models(
    names: Annotated[list[str] | None, typer.Argument(metavar="[MODEL]...")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the models, and the settings that --set can change."""
    from eyecatch.cli.display import print_json, print_table
    from eyecatch.formatting import setting
    from eyecatch.models import MODELS, settings_class

    classes = {model: settings_class(model) for model in names or MODELS}
    if as_json:
        return print_json({model: cls.model_json_schema() for model, cls in classes.items()})
    for model, cls in classes.items():
        rows = [
            [key, setting(f.default), f.description or ""] for key, f in cls.model_fields.items()
        ]
        print_table([model, "default", cls.__doc__ or ""], rows, left=3)
    return None


def _carry_out(
    verb: Callable[..., Any],
    queue: bool,
    job: dict[str, Any],
    as_json: bool,
    workspace: Path | None,
) -> None:
    if queue:
        return queueing.print_queued([verb(workspace=workspace, **job)], as_json, workspace)
    for key in job:
        raise EyecatchError(f"--{key.replace('_', '-')} is for a queued run.", "Add --queue.")
    return _report(verb, as_json, workspace)


def _report(fit: "Callable[..., Result]", as_json: bool, workspace: Path | None) -> None:
    from eyecatch.cli.display import print_json, print_result, print_text
    from eyecatch.errors import Interrupted
    from eyecatch.formatting import command
    from eyecatch.progress import notify

    try:
        result = fit(workspace=workspace)
    except Interrupted as stop:
        again = command("resume", stop.run, workspace=workspace)
        if speaks():
            notify(f"Stopped at step {stop.step:,}, with nothing lost. To go on: {again}")
        raise typer.Exit(INTERRUPTED) from None
    if not speaks():
        return None
    if as_json:
        return print_json(result)
    print_result(result.model_dump())
    scoring = command("predict", result.run, "FILE", "-o", "scores.csv", workspace=workspace)
    return print_text(f"\nNext: {scoring}")
