"""`eyecatch data ...`."""

from pathlib import Path
from typing import Annotated

import typer

import eyecatch
from eyecatch.cli.options import DatasetArgument, JsonOption, WorkspaceOption

app = typer.Typer(help="Register click logs and photos as datasets.", no_args_is_help=True)


@app.command()
def init(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A click log.")],
    encoding: Annotated[str | None, typer.Option(help="The file's, if not UTF-8.")] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a draft spec, with guessed column roles."""
    from eyecatch.cli.display import print_json

    draft = eyecatch.draft_spec(file, encoding)
    if as_json:
        print_json({"spec": draft})
    else:
        print(draft, end="")


@app.command()
def add(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="A TOML file.")],
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Prepare and store the files that a spec describes."""
    from eyecatch.cli.display import command, print_text
    from eyecatch.cli.summary import print_dataset

    dataset = eyecatch.add_dataset(spec, workspace=workspace)
    print_dataset(dataset, as_json)
    if not as_json:
        model = "dicm" if dataset.images else "din"
        print_text(
            f"\nNext: {command('train', dataset.name, '--model', model, workspace=workspace)}"
        )


@app.command("list")
def list_(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the newest version of each dataset."""
    from eyecatch.cli.display import print_json, print_table
    from eyecatch.cli.summary import dataset_document

    datasets = eyecatch.list_datasets(workspace=workspace)
    if as_json:
        print_json([dataset_document(dataset) for dataset in datasets])
    elif not datasets:
        print('No datasets yet. Try "eyecatch demo", or draft a spec with "eyecatch data init".')
    else:
        rows = []
        for dataset in datasets:
            summary = dataset.summary
            images = summary.images.matched if summary.images else 0
            sizes = [sum(summary.rows.values()), summary.users, summary.items, images]
            rows.append([dataset.name, dataset.version, *sizes, dataset.created.astimezone()])
        print_table(["dataset", "version", "rows", "users", "items", "images", "added"], rows)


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
