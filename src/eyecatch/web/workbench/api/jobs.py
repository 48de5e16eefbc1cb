"""Routes for queueing jobs, watching them and steering them."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response

from eyecatch.api import jobs
from eyecatch.api.sweeps import queue_refit, queue_resume
from eyecatch.jobs import Job
from eyecatch.jobs.output import Output
from eyecatch.models import MODELS, settings_class
from eyecatch.web.workbench import queue
from eyecatch.web.workbench.api.shared import Home, Index, PageNumber, download, verdict
from eyecatch.web.workbench.launching import CommandForm, TrainingForm

router = APIRouter(tags=["jobs"])


@router.get("/models")
def models() -> dict[str, Any]:
    """Give the JSON schema of each model's settings."""
    return {model: settings_class(model).model_json_schema() for model in MODELS}


@router.post("/trainings/check")
def check_training(home: Home, form: TrainingForm) -> Response:
    """Count the runs and give the equivalent command, or name the mistake."""
    return verdict(lambda: form.plan(home))


@router.post("/trainings")
def queue_training(home: Home, form: TrainingForm) -> list[Job]:
    """Queue a run or a sweep."""
    return form.queue(home)


@router.post("/commands/check")
def check_command(home: Home, form: CommandForm) -> Response:
    """Count the jobs and give the equivalent command, or name the mistake."""
    return verdict(lambda: form.plan(home))


@router.post("/commands")
def queue_command(home: Home, form: CommandForm) -> list[Job]:
    """Queue any command."""
    return form.queue(home)


@router.post("/run/resume")
def resume(home: Home, name: str) -> Job:
    """Queue the rest of a run that stopped."""
    return queue_resume(name, workspace=home.root)


@router.post("/run/refit")
def refit(home: Home, name: str) -> Job:
    """Queue a run that goes on through this one's held-out events."""
    return queue_refit(name, workspace=home.root)


@router.get("/jobs")
def list_jobs(index: Index, page: PageNumber = 1) -> queue.Queue:
    """List jobs, with their progress and the machine's use."""
    return queue.queue(index, page)


@router.get("/jobs/{id}")
def show_job(index: Index, id: int) -> queue.Watched:
    """Give one job, with its progress."""
    return queue.watch(index, jobs.open_job(id, workspace=index.home.root))


@router.patch("/jobs/{id}")
def set_priority(home: Home, id: int, priority: Annotated[int, Body(embed=True)]) -> Job:
    """Move a job in the queue."""
    return jobs.set_priority(id, priority, workspace=home.root)


@router.delete("/jobs/{id}")
def remove_job(home: Home, id: int) -> dict[str, list[int]]:
    """Forget a finished job, with its log. Its run stays."""
    return {"removed": jobs.remove_jobs([id], workspace=home.root)}


@router.post("/jobs/{id}/cancel")
def cancel(home: Home, id: int) -> Job:
    """Ask a job to end, and don't wait for it."""
    return jobs.cancel_job(id, wait=False, workspace=home.root)


@router.post("/jobs/{id}/retry")
def retry(home: Home, id: int) -> Job:
    """Queue a failed or cancelled job again."""
    return jobs.retry_job(id, workspace=home.root)


@router.get("/jobs/{id}/log")
def log(home: Home, id: int, offset: Annotated[int, Query(gt=-(2**62), lt=2**40)] = 0) -> Output:
    """Read up to a mebibyte of a job's output. A negative offset counts from its end."""
    return jobs.job_logs(id, offset=offset, limit=jobs.PIECE_BYTES, workspace=home.root)


@router.get("/jobs/{id}/log.txt")
def whole_log(home: Home, id: int) -> Response:
    """Download all that a job has printed."""
    jobs.open_job(id, workspace=home.root)
    pieces = jobs.stream_logs(id, follow=False, workspace=home.root)
    return download(pieces, f"job-{id}.txt", "text/plain")
