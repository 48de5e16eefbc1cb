"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

WorkspaceOption = Annotated[
    Path | None,
    Option(
        "--workspace",
        metavar="FOLDER",
        help="Where everything is stored. Default: $EYECATCH_WORKSPACE, else ./eyecatch-workspace.",
    ),
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON document.")]
ThreadsOption = Annotated[
    int | None, Option(min=1, max=1024, metavar="N", help="CPU threads a rank. Default: all cores.")
]
RanksOption = Annotated[
    int | None,
    Option(metavar="N", help="Processes on this machine, each with a share of the ids and images."),
]
TimeoutOption = Annotated[
    float, Option(metavar="SECONDS", help="End all ranks when one is silent for this long.")
]
RunArgument = Annotated[str, Argument(metavar="RUN", help="A run's name.")]
ModelArgument = Annotated[str, Argument(metavar="RUN", help="A run's name, or a bundle's folder.")]
RecallOption = Annotated[
    str | None,
    Option(metavar="RUN", help="A model that proposes candidates, for this one to order."),
]
DatasetArgument = Annotated[
    str, Argument(metavar="DATASET", help="A dataset's name, or a version of it such as shop@3.")
]
PortOption = Annotated[int, Option(min=0, max=65535, metavar="P", help="0 takes a free one.")]
TokenOption = Annotated[
    str | None, Option(envvar="EYECATCH_TOKEN", metavar="TEXT", help="Default: a random one.")
]
ChangesOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting. Can be repeated."),
]
GridOption = Annotated[
    list[str] | None,
    Option(metavar="KEY=A,B", help="One job for each value. With several, for each combination."),
]
