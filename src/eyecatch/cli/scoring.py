"""`eyecatch predict` and `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import eyecatch
from eyecatch.cli.options import JsonOption, ModelArgument, WorkspaceOption

SHOWN_SLICES = 30

FileArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="Rows like the dataset's. For a classifier, also a photo, a clip or a folder.",
    ),
]

app = typer.Typer()


@app.command()
def predict(
    run: ModelArgument,
    file: FileArgument,
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="A .csv, .tsv or .parquet file.")
    ],
    column: Annotated[str, typer.Option(metavar="NAME", help="Of the new column.")] = "score",
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add each row's score to a file's rows."""
    from eyecatch.cli.display import print_json, print_text
    from eyecatch.formatting import percent, printable
    from eyecatch.progress import notify

    written = eyecatch.load_model(run, workspace=workspace).predict_to(file, out, column=column)
    for name, shares in written.coverage.items():
        if shares.unknown > 0.5:
            unknown = percent(shares.unknown)
            notify(f'note: in {unknown} of the rows, "{printable(name)}" is new to the model.')
    if as_json:
        print_json(written)
    else:
        print_text(f"Wrote {written.rows:,} scored rows to {out}.")


@app.command()
def evaluate(
    run: ModelArgument,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="Labelled rows. Default: the test split."),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option(
            "-k",
            metavar="K",
            help="Also measure each click's top K of all items, or a classifier's.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Slice by a column of the file, the items or the users."
        ),
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Measure a run on labelled rows, overall and by slice."""
    from eyecatch.cli.confusions import print_confusion
    from eyecatch.cli.display import print_json, print_metrics, print_table
    from eyecatch.formatting import percent
    from eyecatch.scoring.standalone import LabelledEvaluation

    evaluation = eyecatch.evaluate(run, file, by=by, k=k, workspace=workspace)
    if as_json:
        return print_json(evaluation)
    slices = [(value or "(blank)", metrics) for value, metrics in evaluation.slices.items()]
    shown = [("(all)", evaluation.overall), *slices[:SHOWN_SLICES]]
    print_metrics(by or "", [(name, metrics.model_dump()) for name, metrics in shown])
    if len(slices) > SHOWN_SLICES:
        print(f"--json has the {len(slices) - SHOWN_SLICES:,} smaller slices too.")
    if isinstance(evaluation, LabelledEvaluation):
        return print_confusion(evaluation.confusion) if evaluation.confusion else None
    rows = []
    for name, now in evaluation.coverage.items():
        then = evaluation.training_coverage[name]
        rows.append([name, *map(percent, (now.unknown, then.unknown, now.missing, then.missing))])
    return print_table(["column", "unknown", "in training", "missing", "in training"], rows)
