"""`eyecatch demo`, `train`, `resume` and `models`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import eyecatch
from eyecatch.cli.options import (
    DatasetArgument,
    JsonOption,
    RunArgument,
    ThreadsOption,
    WorkspaceOption,
)
from eyecatch.errors import EyecatchError

if TYPE_CHECKING:
    from eyecatch.training import Result

INTERRUPTED = 130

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
    model: Annotated[str, typer.Option(metavar="M", help='See "eyecatch models".')] = "dicm",
    name: Annotated[str | None, typer.Option(metavar="RUN", help="A name for the run.")] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Decides all that is random.")] = 0,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Can be repeated."),
    ] = None,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Train a model, and test its best weights."""
    settings = dict(map(_split_change, changes or []))
    _report(
        lambda: eyecatch.train(
            dataset,
            model,
            name=name,
            seed=seed,
            settings=settings,
            threads=threads,
            workspace=workspace,
        ),
        as_json,
        workspace,
    )


@app.command()
def resume(
    run: RunArgument,
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Go on from a run's last checkpoint."""
    _report(lambda: eyecatch.resume(run, threads=threads, workspace=workspace), as_json, workspace)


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


def _report(fit: "Callable[[], Result]", as_json: bool, workspace: Path | None) -> None:
    from eyecatch.cli.display import command, print_json, print_result, print_text
    from eyecatch.errors import Interrupted
    from eyecatch.progress import notify

    try:
        result = fit()
    except Interrupted as stop:
        again = command("resume", stop.run, workspace=workspace)
        notify(f"Stopped at step {stop.step:,}, with nothing lost. To go on: {again}")
        raise typer.Exit(INTERRUPTED) from None
    if as_json:
        return print_json(result)
    print_result(result.model_dump())
    scoring = command("predict", result.run, "FILE", "-o", "scores.csv", workspace=workspace)
    return print_text(f"\nNext: {scoring}")
