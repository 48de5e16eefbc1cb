"""`eyecatch jobs ...` and `eyecatch worker`."""

import sys
from typing import Annotated, get_args

import typer
from typer import Argument, Option

import eyecatch
from eyecatch.api.changes import parse_grid
from eyecatch.cli import queueing
from eyecatch.cli.options import GridOption, JsonOption, WorkspaceOption
from eyecatch.errors import EyecatchError, suggest

FAILED, TIMED_OUT = 1, 124

IdArgument = Annotated[int, Argument(metavar="ID", help="A job's number.")]
IdsArgument = Annotated[list[int] | None, Argument(metavar="[ID]...", help="Jobs' numbers.")]
GroupOption = Annotated[str | None, Option(metavar="NAME", help="The jobs of this group.")]

app = typer.Typer(help="Queue commands, and look after them.", no_args_is_help=True)


@app.command(context_settings={"allow_interspersed_args": False})
def submit(
    command: Annotated[
        list[str], Argument(metavar="-- COMMAND...", help="A program and its arguments.")
    ],
    name: Annotated[str | None, Option(metavar="N", help="For the job and its run.")] = None,
    priority: queueing.PriorityOption = None,
    retries: queueing.RetriesOption = None,
    gpus: queueing.GpusOption = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="Pin its version, as $EYECATCH_DATASET.")
    ] = None,
    preemptible: Annotated[
        bool, Option("--preemptible", help="May be stopped for a higher priority, and run again.")
    ] = False,
    time_limit: queueing.TimeLimitOption = None,
    grace: Annotated[
        str | None, Option(metavar="TIME", help="Between SIGTERM and SIGKILL. Default: 10s.")
    ] = None,
    after: queueing.AfterOption = None,
    patterns: Annotated[
        list[str] | None,
        Option("--pattern", metavar="REGEX", help="Finds metrics by its named groups."),
    ] = None,
    group: Annotated[str | None, Option(metavar="NAME", help="A group to join.")] = None,
    grid: GridOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Queue a command, with this folder and environment. --grid fills in each {KEY} in it."""
    options = queueing.given(
        name=name,
        priority=priority,
        retries=retries,
        gpus=gpus,
        dataset=dataset,
        preemptible=preemptible,
        time_limit=time_limit,
        grace=grace,
        after=after,
        patterns=patterns,
        group=group,
    )
    jobs = eyecatch.submit_grid(command, parse_grid(grid), workspace=workspace, **options)
    queueing.print_queued(jobs, as_json, workspace)


@app.command("list")
def list_(
    states: Annotated[
        list[str] | None, Option("--state", metavar="STATE", help="Only those in this state.")
    ] = None,
    group: GroupOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List the jobs, oldest first."""
    from eyecatch.cli.job_details import print_jobs
    from eyecatch.jobs import JobState

    known = get_args(JobState)
    for state in set(states or []) - set(known):
        raise EyecatchError(f'there is no state "{state}".', suggest(state, known))
    chosen = [state for state in known if state in (states or [])]
    jobs = eyecatch.list_jobs(*chosen, group=group, workspace=workspace)
    print_jobs(jobs, as_json, 'No jobs. Queue one with "eyecatch jobs submit -- COMMAND".')


@app.command()
def show(id: IdArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Print one job, with why it waits or failed, and the end of its output."""
    from eyecatch.cli.job_details import print_job

    print_job(eyecatch.open_job(id, workspace=workspace), as_json, workspace)


@app.command()
def logs(
    id: IdArgument,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the job ends.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Print a job's output."""
    from eyecatch.cli.display import print_json

    pieces = eyecatch.stream_logs(id, follow=follow, workspace=workspace)
    if as_json:
        return print_json({"id": id, "text": "".join(pieces)})
    for piece in pieces:
        sys.stdout.buffer.write(piece.encode())
        sys.stdout.flush()
    return None


@app.command()
def wait(
    ids: IdsArgument = None,
    group: GroupOption = None,
    timeout: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="Then give up, and exit with 124.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Wait for these jobs, or for the whole queue. Exits with 1 unless all are done."""
    from eyecatch.cli.job_details import print_jobs
    from eyecatch.progress import print_error

    try:
        jobs = eyecatch.wait_jobs(
            _chosen(ids, group, workspace) or None, timeout=timeout, workspace=workspace
        )
    except TimeoutError as error:
        print_error(f"{error}.")
        raise typer.Exit(TIMED_OUT) from None
    print_jobs(jobs, as_json, "No job is queued or running.")
    if any(job.state != "done" for job in jobs):
        raise typer.Exit(FAILED)


@app.command()
def cancel(
    ids: IdsArgument = None,
    group: GroupOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """End jobs with all their processes, and the jobs that wait for them."""
    from eyecatch.cli.display import print_json

    if not (chosen := _chosen(ids, group, workspace)):
        raise EyecatchError("no job was named.", "Give an ID, or --group.")
    jobs = eyecatch.cancel_jobs(chosen, workspace=workspace)
    if as_json:
        return print_json(jobs if group or len(jobs) > 1 else jobs[0])
    for job in jobs:
        ended = "is cancelled" if job.state == "cancelled" else f"had ended already: {job.state}"
        print(f"Job {job.id} {ended}.")
    return None


# A negative priority would otherwise be taken for an option.
@app.command(context_settings={"ignore_unknown_options": True})
def priority(
    id: IdArgument,
    value: Annotated[int, Argument(metavar="P", help="A higher one runs first.")],
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Change a job's priority."""
    from eyecatch.cli.display import print_json

    job = eyecatch.set_priority(id, value, workspace=workspace)
    return print_json(job) if as_json else print(f"Job {id} has the priority {value}.")


@app.command()
def retry(id: IdArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Queue a failed or cancelled job again, and the jobs that ended with it."""
    queueing.print_queued([eyecatch.retry_job(id, workspace=workspace)], as_json, workspace)


@app.command()
def remove(
    ids: IdsArgument = None,
    finished: Annotated[bool, Option("--finished", help="All that have ended.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Forget finished jobs, with their logs. Their runs stay."""
    from eyecatch.cli.display import print_json

    if bool(ids) == finished:
        raise EyecatchError("it isn't clear which jobs to remove.", "Give IDs, or --finished.")
    removed = eyecatch.remove_jobs(ids or None, workspace=workspace)
    if as_json:
        return print_json({"removed": removed})
    return print(f"Removed {len(removed):,} job{'s' * (len(removed) != 1)}.")


def _chosen(ids: list[int] | None, group: str | None, workspace: WorkspaceOption) -> list[int]:
    if group is None:
        return ids or []
    jobs = eyecatch.list_jobs(workspace=workspace)
    if not (members := [job.id for job in jobs if job.group == group]):
        groups = {job.group: None for job in jobs if job.group}
        raise EyecatchError(f'no job is in the group "{group}".', suggest(group, groups))
    return [*(ids or []), *members]
