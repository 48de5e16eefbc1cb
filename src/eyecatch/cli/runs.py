"""`eyecatch runs ...`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import eyecatch
from eyecatch.cli.options import JsonOption, RunArgument, WorkspaceOption

if TYPE_CHECKING:
    from eyecatch.tracking import RunRecord

SPARKS = "▁▂▃▄▅▆▇█"
SPARKLINE_WIDTH = 40

app = typer.Typer(help="Look at training runs.", no_args_is_help=True)


@app.command("list")
def list_(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the runs, oldest first."""
    from eyecatch.cli.display import print_json, print_table

    records = eyecatch.list_runs(workspace=workspace)
    if as_json:
        print_json(records)
    elif not records:
        print('No runs yet. Try "eyecatch demo", or "eyecatch train DATASET".')
    else:
        rows = [
            [r.name, r.model, r.dataset, r.state, _metric(r, "valid"), _metric(r, "test")]
            for r in records
        ]
        print_table(["run", "model", "dataset", "state", "valid AUC", "test AUC"], rows, left=4)


@app.command()
def show(name: RunArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Print a run's results, curves and settings."""
    from eyecatch.cli import display

    run = eyecatch.open_run(name, workspace=workspace)
    record = run.record()
    curves = {metric: run.curves.read(metric) for metric in run.curves.metrics()}
    if as_json:
        points = {
            metric: {field: curve[field].tolist() for field in ("step", "time", "value")}
            for metric, curve in curves.items()
        }
        return display.print_json({**record.model_dump(), "curves": points})
    about = f"{record.model} on {record.dataset}, seed {record.seed}"
    display.print_text(f"{record.name}: {about}, {record.state}")
    if record.error:
        display.print_text(record.error)
    elif record.state in ("interrupted", "died"):
        display.print_text(f"To go on: {display.command('resume', name, workspace=workspace)}")
    display.print_result(record.result)
    rows = [
        [metric, _sparkline(values), values[0], values[-1], min(values), max(values)]
        for metric, curve in curves.items()
        if (values := curve["value"].tolist())
    ]
    if rows:
        display.print_table(["curve", "", "first", "last", "min", "max"], rows, left=2)
    settings = [[key, display.setting(value)] for key, value in record.settings.items()]
    return display.print_table(["setting", ""], settings, left=2)


@app.command()
def compare(
    names: Annotated[list[str], typer.Argument(metavar="RUN...", help="Runs on one dataset.")],
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Rank runs on validation, beside the settings in which they differ."""
    from eyecatch.cli.display import METRICS, print_json, print_table, setting

    comparison = eyecatch.compare_runs(names, workspace=workspace)
    if as_json:
        return print_json(comparison)
    records = comparison.runs
    rows: list[Sequence[object]] = [["state", *(record.state for record in records)]]
    rows += [[key, *map(setting, values)] for key, values in comparison.differing.items()]
    rows += [
        [f"{split} {heading}", *(_metric(record, split, key) for record in records)]
        for split in ("valid", "test")
        for key, heading in METRICS.items()
        if not key.endswith("rows")
    ]
    return print_table([comparison.dataset, *(record.name for record in records)], rows)


@app.command()
def remove(
    name: RunArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """Remove a run, with its weights and curves."""
    from eyecatch.cli.display import print_removed

    eyecatch.remove_run(name, workspace=workspace)
    print_removed(name, as_json)


def _metric(record: "RunRecord", split: str, key: str = "auc") -> object:
    return record.result.get(split, {}).get(key, "")


def _sparkline(values: list[float]) -> str:
    size = -(-len(values) // SPARKLINE_WIDTH)
    parts = [values[start : start + size] for start in range(0, len(values), size)]
    means = [sum(part) / len(part) for part in parts]
    low, extent = min(means), max(means) - min(means) or 1
    return "".join(SPARKS[round((mean - low) / extent * (len(SPARKS) - 1))] for mean in means)
