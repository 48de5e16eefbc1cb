"""`eyecatch ui` and `worker`: the two commands that work through the queue."""

import os
from typing import Annotated

import typer
from typer import Option

import eyecatch
from eyecatch.cli.options import JsonOption, PortOption, TokenOption, WorkspaceOption

SlotsOption = Annotated[int, Option(min=1, max=1024, metavar="N", help="Jobs to run at once.")]
DevicesOption = Annotated[
    str | None, Option(metavar="0,1", help='The GPUs to hand out, or "none". Default: all.')
]

app = typer.Typer()


@app.command()
def ui(
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: PortOption = 7700,
    token: TokenOption = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A proxy's name, by which it may be reached.")
    ] = None,
    slots: SlotsOption = 1,
    gpus: DevicesOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Open the web workbench, and work through the queue."""
    import gc
    import json
    from urllib.parse import quote

    from eyecatch.web.listening import listening

    # Imports leave no garbage, and looking for it takes a tenth of the start. `serve` resumes it.
    gc.disable()
    # Jobs inherit this environment, and may print it.
    os.environ.pop("EYECATCH_TOKEN", None)
    devices = _devices(gpus)
    with listening(host, port, token) as place:
        # A token that was given is not for logs to repeat.
        made = None if token else place.token
        url = f"{place.url}/?token={quote(made)}" if made else place.url
        told = json.dumps({"url": place.url, "token": made}) if as_json else f"Open {url}"
        print(told, flush=True)
        from eyecatch.web.workbench import serve

        serve(place, allow_host or [], slots, devices, workspace)


@app.command()
def worker(
    slots: SlotsOption = 1,
    gpus: DevicesOption = None,
    until_empty: Annotated[
        bool, Option("--until-empty", help="End when no job is queued or running.")
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Start queued jobs in their turn. Those that are running go on if it ends."""
    from eyecatch.cli.display import print_json

    eyecatch.run_worker(slots, gpus=_devices(gpus), until_empty=until_empty, workspace=workspace)
    running = [job.id for job in eyecatch.list_jobs("running", workspace=workspace)]
    if as_json:
        print_json({"running": running})
    elif running:
        print(f"These jobs go on without a worker: {', '.join(map(str, running))}.")


def _devices(gpus: str | None) -> tuple[str, ...] | None:
    if gpus is None:
        return None
    from eyecatch.jobs.gpus import named_gpus

    return named_gpus([] if gpus == "none" else gpus.replace(",", " ").split())
