"""`eyecatch runs ...`."""

from typing import Annotated, Any

import typer

import eyecatch
from eyecatch.cli import transfer
from eyecatch.cli.options import JsonOption, RunArgument, WorkspaceOption

GroupOption = Annotated[str | None, typer.Option(metavar="NAME", help="The runs of one sweep.")]

app = typer.Typer(help="Look at runs, and bring curves in and out.", no_args_is_help=True)
app.add_typer(transfer.app)


@app.command("list")
def list_(
    group: GroupOption = None, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """List the runs, oldest first."""
    from eyecatch.cli.display import print_json, print_table
    from eyecatch.cli.run_details import state_of

    records = eyecatch.list_runs(group=group, workspace=workspace)
    if as_json:
        print_json(records)
    elif not records:
        print('No runs yet. Try "eyecatch demo", or "eyecatch train DATASET".')
    else:
        rows = [
            [
                r.name,
                r.model or "",
                r.dataset or "",
                r.group or "",
                state_of(r),
                *_main_figures(r.result),
            ]
            for r in records
        ]
        headings = ["run", "model", "dataset", "group", "state", "metric", "valid", "test"]
        print_table(headings, rows, left=6)
        if any(record.refit for record in records):
            print("\nA refit shows the metrics of the run that it was made from.")


def _main_figures(result: dict[str, Any]) -> list[object]:
    from eyecatch.formatting import metric_headings

    valid, test = (result.get(split) or {} for split in ("valid", "test"))
    key, heading = next(iter(metric_headings(valid or test).items()), ("", ""))
    return [heading, valid.get(key, ""), test.get(key, "")]


@app.command()
def show(name: RunArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Print a run's results, curves, notes and settings."""
    from eyecatch.cli.run_details import print_run, print_run_json

    run = eyecatch.open_run(name, workspace=workspace)
    return print_run_json(run) if as_json else print_run(run, workspace)


@app.command()
def curve(
    name: RunArgument,
    metric: Annotated[str, typer.Argument(metavar="METRIC", help="Such as train/loss.")],
    start: Annotated[int | None, typer.Option("--from", metavar="STEP", help="The first.")] = None,
    stop: Annotated[int | None, typer.Option("--to", metavar="STEP", help="The last.")] = None,
    buckets: Annotated[int, typer.Option(metavar="N", help="The most rows to print.")] = 20,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a range of a curve, reduced to buckets that keep minima, maxima and NaNs."""
    from eyecatch.cli.display import print_json, print_table
    from eyecatch.formatting import figure

    found = eyecatch.open_run(name, workspace=workspace).curves.buckets(
        metric, buckets, start, stop
    )
    if as_json:
        return print_json(
            [dict(zip(found.dtype.names or (), row, strict=True)) for row in found.tolist()]
        )
    rows = [[*row[:4], *map(figure, row[5:])] for row in found.tolist()]
    return print_table(["from", "to", "points", "NaNs", "min", "max", "mean"], rows, left=0)


@app.command()
def compare(
    names: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...")] = None,
    group: GroupOption = None,
    by: Annotated[
        str | None, typer.Option(metavar="METRIC", help="To rank by. Default: one of validation.")
    ] = None,
    lowest_first: Annotated[
        bool | None, typer.Option("--lowest/--highest", help="Which is best. Default: by its name.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Rank runs on validation, beside the settings in which they differ."""
    from eyecatch.cli.comparison import print_comparison
    from eyecatch.cli.display import print_json

    comparison = eyecatch.compare_runs(
        names or [], group=group, by=by, lowest_first=lowest_first, workspace=workspace
    )
    return print_json(comparison) if as_json else print_comparison(comparison, workspace)


@app.command()
def note(
    name: RunArgument,
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add a paragraph to a run's notes."""
    from eyecatch.cli.display import print_json, print_text

    (run := eyecatch.open_run(name, workspace=workspace)).add_note(text)
    notes = run.record().notes
    return print_json({"notes": notes}) if as_json else print_text(notes)


@app.command()
def rename(
    name: RunArgument,
    new_name: Annotated[str, typer.Argument(metavar="NEW")],
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Give a run another name."""
    from eyecatch.cli.display import print_json, print_text

    eyecatch.rename_run(name, new_name, workspace=workspace)
    return print_json({"run": new_name}) if as_json else print_text(f"{name} is now {new_name}.")


@app.command()
def remove(
    name: RunArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """Remove a run, with its weights and curves."""
    from eyecatch.cli.display import print_removed

    eyecatch.remove_run(name, workspace=workspace)
    print_removed(name, as_json)
