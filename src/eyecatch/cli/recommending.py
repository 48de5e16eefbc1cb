"""`eyecatch recommend`."""

from typing import Annotated

import typer
from typer import Option

import eyecatch
from eyecatch.cli.changes import parse_changes
from eyecatch.cli.options import JsonOption, RunArgument, WorkspaceOption

app = typer.Typer()


@app.command()
def recommend(
    run: RunArgument,
    user: Annotated[str, Option(metavar="ID", help="As in the click log.")],
    k: Annotated[int, Option("-k", metavar="K", help="How many items.")] = 10,
    context: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Of the events' features. Can be repeated."),
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List a user's best items, of those that they haven't met."""
    from eyecatch.cli.display import print_json, print_table
    from eyecatch.progress import notify, printable

    given = parse_changes(context, "--context", "device=phone")
    found = eyecatch.recommend(run, user, k=k, context=given, workspace=workspace)
    if not found.known:
        notify(
            f'note: the dataset has no user "{printable(user)}", so this list is for anyone new.'
        )
    if found.assumed:
        typical = printable(", ".join(f"{name}={value}" for name, value in found.assumed.items()))
        notify(f"note: this is for a typical {typical}. --context sets another.")
    if as_json:
        return print_json(found)
    return print_table(["item", "score"], [[item.id, item.score] for item in found.items])
