"""What the commands that queue jobs share: their options, and what they say afterwards."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from eyecatch.jobs import Job

QueueOption = Annotated[bool, Option("--queue", help="Check it now, and leave it to the worker.")]
PriorityOption = Annotated[
    int | None, Option(metavar="P", help="A higher one runs first. Default: 0.")
]
RetriesOption = Annotated[
    int | None, Option(metavar="R", help="How often to start it again after a failure.")
]
GpusOption = Annotated[int | None, Option(metavar="G", help="GPUs to reserve. It sees no others.")]
AfterOption = Annotated[
    list[int] | None, Option(metavar="ID", help="Start once this job is done. Can be repeated.")
]
TimeLimitOption = Annotated[
    str | None, Option(metavar="TIME", help="Fail an attempt that takes longer, as in 90s or 2h.")
]


def given(**options: Any) -> dict[str, Any]:
    """Leave out the options that weren't typed, so that their defaults are stated once."""
    return {key: value for key, value in options.items() if value not in (None, [])}


def print_queued(jobs: "Sequence[Job]", as_json: bool, workspace: Path | None) -> None:
    """Print one job, or a group of them, and what stands in their way."""
    from eyecatch.cli.display import print_json, print_text
    from eyecatch.formatting import command

    first, last = jobs[0], jobs[-1]
    if as_json:
        ids = {"group": first.group, "ids": [job.id for job in jobs]}
        print_json(first.model_dump() | ids if first is last else {"id": first.id, **ids})
    elif first is last:
        print_text(f"Queued job {first.id}, {first.name}.")
        print_text(f"Next: {command('jobs', 'logs', first.id, '--follow', workspace=workspace)}")
    else:
        print_text(f"Queued {len(jobs)} jobs, {first.id} to {last.id}, as {first.group}. Next:")
        for step in (("jobs", "wait"), ("runs", "compare")):
            print_text(f"  {command(*step, '--group', first.group, workspace=workspace)}")
    warn_of_obstacle(first, workspace)


def warn_of_obstacle(job: "Job", workspace: Path | None) -> None:
    import eyecatch
    from eyecatch.formatting import command
    from eyecatch.jobs.waiting import obstacle
    from eyecatch.progress import notify

    if not (worker := eyecatch.find_worker(workspace=workspace)):
        notify(f"No worker is running. Start one with: {command('worker', workspace=workspace)}")
    elif cause := obstacle(job, worker):
        notify(f"Job {job.id} stays queued: {cause} Cancel it, or start a worker with more.")
