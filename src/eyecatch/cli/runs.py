"""`eyecatch runs ...`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

import eyecatch
from eyecatch.cli.options import JsonOption, RunArgument, WorkspaceOption

if TYPE_CHECKING:
    from eyecatch.tracking import RunRecord

SPARKS = "▁▂▃▄▅▆▇█"
SPARKLINE_WIDTH = 40
REFIT_NOTE = "\nA refit shows the metrics of the run that it was made from."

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
            [r.name, r.model, r.dataset, _state(r), _metric(r, "valid"), _metric(r, "test")]
            for r in records
        ]
        print_table(["run", "model", "dataset", "state", "valid AUC", "test AUC"], rows, left=4)
        if any(record.refit for record in records):
            print(REFIT_NOTE)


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
    if record.warm_start:
        about += f", {'a refit of' if record.refit else 'warm-started from'} {record.warm_start}"
    display.print_text(f"{record.name}: {about}, {_state(record)}")
    if record.error:
        display.print_text(record.error)
    elif record.state in ("interrupted", "died") and not record.pruned:
        display.print_text(f"To go on: {display.command('resume', name, workspace=workspace)}")
    display.print_result(record.result)
    rows = [
        [metric, _sparkline(values), values[0], values[-1], min(values), max(values)]
        for metric, curve in curves.items()
        if (values := curve["value"].tolist())
    ]
    if rows:
        display.print_table(["curve", "", "first", "last", "min", "max"], rows, left=2)
    if (traffic := record.result.get("traffic")) and traffic["sent"]:
        _print_traffic(traffic, record.result["steps"])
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
    rows: list[Sequence[object]] = [["state", *map(_state, records)]]
    rows += [[key, *map(setting, values)] for key, values in comparison.differing.items()]
    rows += [
        [f"{split} {heading}", *(_metric(record, split, key) for record in records)]
        for split in ("valid", "test")
        for key, heading in METRICS.items()
        if not key.endswith("rows")
    ]
    print_table([comparison.dataset, *(record.name for record in records)], rows)
    return print(REFIT_NOTE) if any(record.refit for record in records) else None


@app.command()
def remove(
    name: RunArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """Remove a run, with its weights and curves."""
    from eyecatch.cli.display import print_removed

    eyecatch.remove_run(name, workspace=workspace)
    print_removed(name, as_json)


def _state(record: "RunRecord") -> str:
    return ", ".join([record.state, *["refit"] * record.refit, *["pruned"] * record.pruned])


def _print_traffic(traffic: dict[str, Any], steps: int) -> None:
    from eyecatch.cli.display import print_table, size

    rows = [[kind, size(sent), size(sent / steps)] for kind, sent in traffic["sent"].items()]
    print_table(["sent between ranks", "in all", "a step"], rows)
    rows = [
        [name, "counted" if cost["counted"] else "computed", size(cost["stored"])]
        + [size(cost[key] / steps) for key in ("sent", "sent_for_images")]
        for name, cost in traffic["placements"].items()
    ]
    if rows:
        print_table(["raw features", "", "stored", "sent a step", "for images"], rows, left=2)


def _metric(record: "RunRecord", split: str, key: str = "auc") -> object:
    return record.result.get(split, {}).get(key, "")


def _sparkline(values: list[float]) -> str:
    size = -(-len(values) // SPARKLINE_WIDTH)
    parts = [values[start : start + size] for start in range(0, len(values), size)]
    means = [sum(part) / len(part) for part in parts]
    low, extent = min(means), max(means) - min(means) or 1
    return "".join(SPARKS[round((mean - low) / extent * (len(SPARKS) - 1))] for mean in means)
