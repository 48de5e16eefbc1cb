"""The command line: parse, call, show.

A command imports what it needs when it runs, so that the light ones never wait for torch.
"""

import os
import sys
from typing import NoReturn

import typer

from eyecatch.cli import (
    datasets,
    jobs,
    recommending,
    runs,
    scoring,
    serving,
    sweeps,
    training,
    workers,
)
from eyecatch.cli.crowding import yield_if_crowded
from eyecatch.cli.options import WorkspaceOption
from eyecatch.errors import EyecatchError

app = typer.Typer(
    help="Click models that see what shoppers see. Start with: eyecatch demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(training.app)
app.add_typer(workers.app)
app.add_typer(sweeps.app)
app.add_typer(scoring.app)
app.add_typer(recommending.app)
app.add_typer(serving.app)
app.add_typer(datasets.app, name="data")
app.add_typer(runs.app, name="runs")
app.add_typer(jobs.app, name="jobs")


@app.callback()
def choose_workspace(workspace: WorkspaceOption = None) -> None:
    if workspace:
        os.environ["EYECATCH_WORKSPACE"] = str(workspace)


def main() -> None:
    """Run a command. A mistake of the user's exits with 2, and a fault of the machine's with 1."""
    yield_if_crowded()
    try:
        app(prog_name="eyecatch")
    except EyecatchError as error:
        _fail(str(error), error.status)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        _fail(
            f"{cause}.\nCheck the path, its permissions and free space. What was stored is intact.",
            1,
        )


def _fail(message: str, status: int) -> NoReturn:
    from eyecatch.progress import print_error

    print_error(message)
    sys.exit(status)
