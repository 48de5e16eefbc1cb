"""`eyecatch sweep`."""

from typing import Annotated

import typer
from typer import Option

import eyecatch
from eyecatch.api.changes import parse_changes, parse_grid
from eyecatch.cli import queueing
from eyecatch.cli.options import (
    ChangesOption,
    DatasetArgument,
    GridOption,
    JsonOption,
    RanksOption,
    ThreadsOption,
    WorkspaceOption,
)

app = typer.Typer()


@app.command()
def sweep(
    dataset: DatasetArgument,
    models: Annotated[
        list[str] | None, Option("--model", metavar="M", help="Can be repeated. Default: as train.")
    ] = None,
    grid: GridOption = None,
    seeds: Annotated[int, Option(min=1, max=1000, metavar="N", help="How many seeds.")] = 1,
    seed: Annotated[int, Option(metavar="S", help="The first of them.")] = 0,
    changes: ChangesOption = None,
    name: Annotated[str | None, Option(metavar="GROUP", help="A name for the group.")] = None,
    ranks: RanksOption = None,
    threads: ThreadsOption = None,
    priority: queueing.PriorityOption = None,
    gpus: queueing.GpusOption = None,
    after: queueing.AfterOption = None,
    retries: queueing.RetriesOption = None,
    time_limit: queueing.TimeLimitOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Queue a grid of models, settings and seeds as a group, of at most 1,000 runs."""
    queued = eyecatch.sweep(
        dataset,
        [model.strip() for each in models or [] for model in each.split(",")] or None,
        grid=parse_grid(grid),
        seeds=range(seed, seed + seeds),
        settings=parse_changes(changes),
        name=name,
        ranks=ranks,
        threads=threads,
        workspace=workspace,
        **queueing.given(
            priority=priority, gpus=gpus, after=after, retries=retries, time_limit=time_limit
        ),
    )
    queueing.print_queued(queued.jobs, as_json, workspace)
