"""Printing jobs."""

import shlex
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import eyecatch
from eyecatch.cli.display import print_json, print_table, print_text
from eyecatch.formatting import cell, command
from eyecatch.jobs.job import Job, now
from eyecatch.jobs.runs import run_of
from eyecatch.workspace import Workspace

LAST_LINES, LAST_BYTES = 10, 4000


def print_jobs(jobs: Sequence[Job], as_json: bool, if_none: str) -> None:
    if as_json:
        return print_json(jobs)
    if not jobs:
        return print(if_none)
    headings = ["id", "name", "state", "priority", "attempts", "time", ""]
    rows = [[str(j.id), j.name, j.state, j.priority, j.attempts, _time(j), _why(j)] for j in jobs]
    return print_table(headings, rows, left=len(headings))


def print_job(job: Job, as_json: bool, workspace: Path | None) -> None:
    run = run_of(job, Workspace.locate(workspace))
    remarks = run.record().remarks if run else []
    if as_json:
        return print_json(job.model_dump() | {"remarks": remarks})
    print_text(f"Job {job.id}, {job.name}: {job.state}")
    for sentence in filter(None, [job.reason, job.waiting]):
        print_text(sentence[0].upper() + sentence[1:])
    facts = {
        "command": shlex.join(job.command),
        "folder": job.folder,
        "run": run and job.run,
        "dataset": job.dataset,
        "group": job.group,
        "priority": str(job.priority),
        "preemptible": job.preemptible,
        "GPUs": ", ".join(job.devices) or job.gpus,
        "after": ", ".join(map(str, job.after)),
        "attempts": job.attempts,
        "retries left": max(job.retries - job.failures, 0),
        "time limit": job.time_limit and f"{job.time_limit:g} s",
        "submitted": job.submitted.astimezone(),
        "started": job.started and job.started.astimezone(),
        "ended": job.ended and job.ended.astimezone(),
    }
    print_text("".join(f"\n{key:<14}{cell(value)}" for key, value in facts.items() if value))
    for remark in remarks:
        print_text(f"\n{remark}")
    output = eyecatch.job_logs(job.id, offset=-LAST_BYTES, workspace=workspace).text
    if lines := output.splitlines()[-LAST_LINES:]:
        print_text(f"\nThe end of {command('jobs', 'logs', job.id, workspace=workspace)}:")
        print_text("\n".join(f"  {line.expandtabs()}" for line in lines))
    return None


def _time(job: Job) -> str:
    if not job.started or job.state == "queued":
        return ""
    return str(timedelta(seconds=round(((job.ended or now()) - job.started).total_seconds())))


def _why(job: Job) -> str:
    if job.stop:
        return "it is being stopped."
    return (job.waiting or (job.finished and job.reason) or "").partition("\n")[0]
