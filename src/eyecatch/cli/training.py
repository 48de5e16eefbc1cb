"""`eyecatch demo`, `train`, `resume`, `refit`, `prune` and `models`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import eyecatch
from eyecatch.cli.options import (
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

NameOption = Annotated[str | None, typer.Option(metavar="RUN", help="A name for the new run.")]
ChangesOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Can be repeated."),
]

app = typer.Typer()


@app.command()
def demo(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Train din and dicm on a simulated shop. Downloads nothing."""
    from eyecatch.api.demo import run_demo
    from eyecatch.cli.display import command, print_json, print_table, print_text

    done = run_demo(workspace=workspace)
    if as_json:
        return print_json(done)
    din, dicm, folder = done.din, done.dicm, done.folder
    print("\nTest results on a simulated shop. Real shoppers are harder to predict than these.")
    print_table(
        ["", "din (ids)", "dicm (ids and pictures)"],
        [
            ["AUC, all products", din.test.auc, dicm.test.auc],
            ["AUC, new products", din.test.cold_auc, dicm.test.cold_auc],
            ["GAUC", din.test.gauc, dicm.test.gauc],
            ["log loss", din.test.logloss, dicm.test.logloss],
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
    return print("For your own click log:\n  eyecatch data init clicks.csv > shop.toml")


@app.command()
def train(
    dataset: DatasetArgument,
    model: Annotated[
        str | None, typer.Option(metavar="M", help='See "eyecatch models". Default: dicm.')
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
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Train a model, and test its best weights."""
    settings = dict(map(_split_change, changes or []))
    verb = partial(
        eyecatch.train,
        dataset,
        model,
        name=name,
        seed=seed,
        settings=settings,
        warm_start=warm_start,
    )
    _report(partial(verb, ranks=ranks, threads=threads, timeout=timeout), as_json, workspace)


@app.command()
def resume(
    run: RunArgument,
    ranks: RanksOption = None,
    threads: ThreadsOption = None,
    timeout: TimeoutOption = TIMEOUT,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Go on from a run's last checkpoint, on any number of ranks."""
    verb = partial(eyecatch.resume, run)
    _report(partial(verb, ranks=ranks, threads=threads, timeout=timeout), as_json, workspace)


@app.command()
def refit(
    run: RunArgument,
    name: NameOption = None,
    changes: ChangesOption = None,
    ranks: RanksOption = None,
    threads: ThreadsOption = None,
    timeout: TimeoutOption = TIMEOUT,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Take a run on through its held-out, newest events: the model to serve."""
    verb = partial(eyecatch.refit, run, name=name, settings=dict(map(_split_change, changes or [])))
    _report(partial(verb, ranks=ranks, threads=threads, timeout=timeout), as_json, workspace)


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
    from eyecatch.cli.display import print_json, print_text, size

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
def models(as_json: JsonOption = False) -> None:
    """List the models, and the settings that --set can change."""
    from eyecatch.cli.display import print_json, print_table, setting
    from eyecatch.models import MODELS, settings_class

    classes = {model: settings_class(model) for model in MODELS}
    if as_json:
        return print_json({model: cls.model_json_schema() for model, cls in classes.items()})
    for model, cls in classes.items():
        rows = [[key, setting(f.default), f.description] for key, f in cls.model_fields.items()]
        print_table([model, "default", cls.__doc__ or ""], rows, left=3)
    return None


def _split_change(change: str) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise EyecatchError(f'--set "{change}" has no value.', "Write it as in --set epochs=3.")
    return key.strip(), value.strip()


def _report(fit: "Callable[..., Result]", as_json: bool, workspace: Path | None) -> None:
    from eyecatch.cli.display import command, print_json, print_result, print_text
    from eyecatch.errors import Interrupted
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
