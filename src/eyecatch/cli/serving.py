"""`eyecatch export`, `add-items` and `serve`."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import eyecatch
from eyecatch.cli.options import (
    JsonOption,
    ModelArgument,
    PortOption,
    RecallOption,
    RunArgument,
    ThreadsOption,
    TokenOption,
    WorkspaceOption,
)

if TYPE_CHECKING:
    from eyecatch.serving.bundle import About

app = typer.Typer()


@app.command()
def export(
    run: RunArgument,
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    onnx: Annotated[bool, Option("--onnx", help="Also write the model as an ONNX graph.")] = False,
    encoders: Annotated[
        bool, Option(help="Include what embeds new photos, text and clips.")
    ] = True,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write a bundle: a folder that predict, recommend and serve take on any machine."""
    from eyecatch.cli.display import print_json, print_text
    from eyecatch.formatting import command, size
    from eyecatch.progress import notify

    about = eyecatch.export(run, folder, onnx=onnx, encoders=encoders, workspace=workspace)
    total = sum(path.stat().st_size for path in folder.expanduser().rglob("*") if path.is_file())
    if freshness := _freshness(about, command("refit", run, workspace=workspace)):
        (notify if as_json else print_text)(freshness)
    if as_json:
        return print_json({"bundle": folder, "bytes": total, **dict(about)})
    return print_text(
        f"Wrote {folder}, {size(total)}.\n\nNext: {command('serve', folder, workspace=None)}"
    )


def _freshness(about: "About", refit: str) -> str:
    from eyecatch.data.summary import moment

    if about.model in ("siamese", "classifier"):
        return ""
    advice = "" if about.refit else f"To train on the held-out events too: {refit}"
    if not about.trained_until or not about.histories_until:
        return advice
    newest = moment(about.trained_until)
    if not isinstance(newest, datetime):
        end = moment(about.histories_until)
        return f"The newest event that it trained on is at {newest}, of {end}. {advice}".strip()
    age, behind = (
        _span((later - newest).total_seconds())
        for later in (datetime.now(UTC), about.histories_until)
    )
    gap = "" if newest == about.histories_until else f", and {behind} before the dataset's end"
    line = f"The newest event that it trained on is from {newest:%Y-%m-%d %H:%M}: {age} old{gap}."
    return f"{line}\n{advice}".strip()


def _span(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if abs(seconds) >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"


@app.command("add-items")
def add_items(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="Its folder.")],
    items: Annotated[
        Path | None, Option(metavar="FILE", help="A table like the dataset's.")
    ] = None,
    images: Annotated[
        Path | None, Option(metavar="PATH", help="A photo, a folder of them, or ready vectors.")
    ] = None,
    text: Annotated[Path | None, Option(metavar="FILE", help="Ready vectors of text.")] = None,
    audio: Annotated[Path | None, Option(metavar="PATH", help="As --images, for clips.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Give a bundle new products, with no retraining."""
    from eyecatch.cli.display import print_json, print_text

    ids = eyecatch.add_items(bundle, items, images=images, text=text, audio=audio)
    if as_json:
        return print_json({"added": len(ids), "items": ids})
    return print_text(
        f"Added {len(ids):,} to {bundle}. A running server gets them at its next swap or start."
    )


@app.command()
def serve(
    run: ModelArgument,
    recall: RecallOption = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Beyond loopback, every call needs the token.")
    ] = "127.0.0.1",
    port: PortOption = 8000,
    token: TokenOption = None,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="For added items and events. Default: the bundle.")
    ] = None,
    device: Annotated[str, Option(metavar="D", help="auto, cpu, cuda or cuda:N.")] = "auto",
    threads: ThreadsOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Answer /score and /recommend over HTTP."""
    import sys

    from eyecatch.api.bundles import open_service
    from eyecatch.cli.display import print_json
    from eyecatch.training.process import reused_memory, using_threads
    from eyecatch.web import endpoint

    def ready(url: str, chosen: str) -> None:
        # A token that was given is not for logs to repeat.
        made = None if token else chosen
        if as_json:
            print_json({"url": url, "token": made})
        else:
            print(f"Serving on {url}, with its docs at {url}/docs.")
            print(f"Token: {made}" if made else "It takes the token that was given.")
        sys.stdout.flush()

    names = [run] if recall is None else [run, recall]
    load = partial(open_service, names, state=state, device=device, workspace=workspace)
    with using_threads(threads), reused_memory():
        endpoint.serve(load, host, port, token, ready)
