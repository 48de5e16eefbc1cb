"""`eyecatch data ...`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

import eyecatch
from eyecatch.api.changes import parse_changes, split_values
from eyecatch.cli.options import DatasetArgument, JsonOption, WorkspaceOption


def _limit_memory(limit: str | None) -> None:
    if limit:
        os.environ["EYECATCH_MEMORY"] = limit


MemoryOption = Annotated[
    str | None,
    typer.Option(
        metavar="SIZE",
        callback=_limit_memory,
        help="Spill to disk past this, as in 4GiB. Default: a sixth of the machine's.",
    ),
]

app = typer.Typer(
    help="Register click logs, pairs of texts and classified files as datasets.",
    no_args_is_help=True,
)


@app.command()
def init(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A click log.")],
    encoding: Annotated[str | None, typer.Option(help="The file's, if not UTF-8.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="How it is written, as in skip_last=1."),
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a draft spec, with guessed column roles."""
    from eyecatch.cli.display import print_json

    keys: dict[str, Any] = parse_changes(changes, example="skip_last=1")
    if "columns" in keys:
        keys["columns"] = split_values(keys["columns"])
    draft = eyecatch.draft_spec(file, **{"encoding": encoding, **keys})
    if as_json:
        print_json({"spec": draft})
    else:
        print(draft, end="")


@app.command()
def add(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="A TOML file.")],
    memory: MemoryOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Prepare and store the files that a spec describes."""
    from eyecatch.api.suiting import default_model
    from eyecatch.cli.display import print_text
    from eyecatch.cli.summary import print_dataset
    from eyecatch.formatting import command

    dataset = eyecatch.add_dataset(spec, workspace=workspace)
    print_dataset(dataset, as_json)
    if not as_json:
        again = command(
            "train", dataset.name, "--model", default_model(dataset), workspace=workspace
        )
        print_text(f"\nNext: {again}")


@app.command()
def append(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A dataset's name.")],
    file: Annotated[str, typer.Argument(metavar="FILE", help="Later events: a file or a glob.")],
    items: Annotated[str | None, typer.Option(metavar="FILE", help="New or changed items.")] = None,
    users: Annotated[str | None, typer.Option(metavar="FILE", help="New or changed users.")] = None,
    images: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="New or changed photos, or a file of ready vectors."),
    ] = None,
    text: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Ready vectors. Text itself comes with --items."),
    ] = None,
    audio: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="New or changed clips, or a file of ready vectors."),
    ] = None,
    memory: MemoryOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Make a dataset's next version from later events. Repeating it changes nothing."""
    from eyecatch.cli.summary import print_dataset

    dataset = eyecatch.append_dataset(
        name,
        file,
        items=items,
        users=users,
        images=images,
        text=text,
        audio=audio,
        workspace=workspace,
    )
    print_dataset(dataset, as_json, appended=bool(dataset.summary.new_events))


@app.command()
def share(
    name: DatasetArgument,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="That machine's workspace.")],
    nnodes: Annotated[int, typer.Option(metavar="M", help="The number of machines.")],
    node_rank: Annotated[int, typer.Option(metavar="K", help="Which of them, from 0.")],
    nproc_per_node: Annotated[int, typer.Option(metavar="P", help="The ranks on each.")] = 1,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Copy a dataset for one machine of several, with only its own ranks' raw features."""
    from eyecatch.cli.summary import print_share

    dataset = eyecatch.share_dataset(
        name,
        folder,
        nnodes=nnodes,
        node_rank=node_rank,
        nproc_per_node=nproc_per_node,
        workspace=workspace,
    )
    print_share(dataset, as_json)


@app.command("list")
def list_(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the newest version of each dataset."""
    from eyecatch.api.describing import dataset_document, dataset_line
    from eyecatch.cli.display import print_json, print_table

    datasets = eyecatch.list_datasets(workspace=workspace)
    if as_json:
        print_json([dataset_document(dataset) for dataset in datasets])
    elif not datasets:
        print('No datasets yet. Try "eyecatch demo", or draft a spec with "eyecatch data init".')
    else:
        rows = [
            [each.name, each.version, *dataset_line(each), each.created.astimezone()]
            for each in datasets
        ]
        print_table(["dataset", "version", "rows", "users", "items", "media", "added"], rows)


@app.command()
def show(
    name: DatasetArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """Print a dataset's summary."""
    from eyecatch.cli.summary import print_dataset

    print_dataset(eyecatch.open_dataset(name, workspace=workspace), as_json)


@app.command()
def remove(
    name: DatasetArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """Remove a dataset, or one version of it, unless a run needs it."""
    from eyecatch.cli.display import print_removed

    eyecatch.remove_dataset(name, workspace=workspace)
    print_removed(name, as_json)
