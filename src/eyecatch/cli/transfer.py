"""`eyecatch runs import` and `eyecatch runs export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import eyecatch
from eyecatch.cli.options import JsonOption, RunArgument, WorkspaceOption
from eyecatch.formatting import printable

app = typer.Typer()


@app.command("import")
def import_(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A text log, an event file or a folder of them.")
    ],
    name: Annotated[str, typer.Option(metavar="RUN", help="The new run's name.")],
    patterns: Annotated[
        list[str] | None,
        typer.Option(
            "--pattern",
            metavar="RE",
            help="A regular expression with named groups: step, and one for each metric.",
        ),
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="The log's, if not UTF-8.")] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Make a run from another program's log, or from TensorBoard's event files."""
    from eyecatch.cli import display
    from eyecatch.progress import notify, progress_bar

    with progress_bar(f"Reading {printable(path.name)}"):
        run = eyecatch.import_run(
            path, name, patterns=patterns or (), encoding=encoding, workspace=workspace
        )
    curves, remarks = run.curves, run.record().remarks
    rows = [
        [metric, len(points), *points["step"][[0, -1]].tolist(), float(points["value"][-1])]
        for metric in curves.metrics()
        if len(points := curves.read(metric))
    ]
    histograms = run.histograms.names()
    if as_json:
        sizes = {metric: size for metric, size, *_ in rows}
        document = {"run": name, "curves": sizes, "histograms": histograms, "remarks": remarks}
        return display.print_json(document)
    for remark in remarks:
        notify(printable(remark))
    display.print_text(f"Imported {name}. Curves: {len(rows):,}. Histograms: {len(histograms):,}.")
    if rows:
        display.print_table(["curve", "points", "from step", "to step", "last value"], rows)
    return None


@app.command()
def export(
    name: RunArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here.")
    ] = None,
    tensorboard: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write an event file here, with the histograms too."),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a run's curves as CSV: metric,step,value,time."""
    target = output or (None if tensorboard else sys.stdout)
    eyecatch.export_run(name, target, tensorboard=tensorboard, workspace=workspace)
    # Typer ends quietly on a closed pipe, but only if it shows before the command returns.
    sys.stdout.flush()
