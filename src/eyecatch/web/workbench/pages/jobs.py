"""The pages that queue jobs and watch them."""

from pathlib import Path

from starlette.datastructures import QueryParams

from eyecatch import data, tracking
from eyecatch.api.jobs import open_job
from eyecatch.api.suiting import default_model, likely_models
from eyecatch.jobs import JobOptions, open_store
from eyecatch.models import settings_class
from eyecatch.web.workbench import gallery
from eyecatch.web.workbench import queue as queues
from eyecatch.web.workbench.fields import fields_of
from eyecatch.web.workbench.launching import clone_of
from eyecatch.web.workbench.pages import Page
from eyecatch.web.workbench.pages.queries import Subject, read
from eyecatch.web.workbench.rendering import link
from eyecatch.web.workbench.run_index import RunIndex

MAIN_SETTINGS = (
    "lr",
    "batch_size",
    "epochs",
    "patience",
    "dim",
    "pooling",
    "encoder",
    "neighbours",
)
OPTIONS = fields_of([JobOptions], ("priority", "retries", "gpus", "time_limit"))


def new_run(index: RunIndex, query: QueryParams) -> Page:
    known = sorted(data.list_datasets(index.home), key=lambda each: each.created, reverse=True)
    if not known:
        return "new-run.html", {"dataset": None}
    dataset = gallery.open_dataset(query.get("dataset") or known[0].ref, index.home)
    records = [entry.record for entry in index.entries()]
    # Naming a model imports it, which a mere link must not be able to do.
    tried = {each.model for each in records if each.model and each.dataset_name == dataset.name}
    own = [model for model in query.getlist("models") if model in tried]
    offered = list(dict.fromkeys([*likely_models(dataset), default_model(dataset), *own]))
    models = [each for each in offered if each in query.getlist("models")] or [
        default_model(dataset)
    ]
    fields = fields_of(list(map(settings_class, models)))
    typed = {key.removeprefix("settings.") for key in query if key.startswith("settings.")}
    return "new-run.html", {
        "dataset": dataset,
        "datasets": list(dict.fromkeys([*(each.ref for each in known), dataset.ref])),
        "offered": {each: settings_class(each).__doc__ or "" for each in offered},
        "models": models,
        "main": [field for key in MAIN_SETTINGS for field in fields if field.key == key],
        "others": [field for field in fields if field.key not in MAIN_SETTINGS],
        "idle": sorted(typed - {field.key for field in fields}),
        "options": OPTIONS,
        "parents": [
            r.name for r in records if r.dataset_name == dataset.name and r.model in models
        ],
    }


def new_command(index: RunIndex, query: QueryParams) -> Page:
    datasets = [each.name for each in data.list_datasets(index.home)]
    return "new-command.html", {"options": OPTIONS, "folder": Path.cwd(), "datasets": datasets}


def clone(index: RunIndex, query: QueryParams) -> Page:
    record = tracking.open_run(read(Subject, query).name, index.home).record()
    # A refit has no form, and its settings are those of its one pass.
    if record.refit:
        record = tracking.open_run(record.warm_start or "", index.home).record()
    with open_store(index.home) as store:
        fields = clone_of(record, store.find(record.job or 0))
    return link("/new" if record.model else "/new/command", **fields)


def queue(index: RunIndex, query: QueryParams) -> Page:
    page = read(Subject, query).page
    return "queue.html", {
        "queue": queues.queue(index, page),
        "page": page,
        "page_jobs": queues.PAGE_JOBS,
    }


def job(index: RunIndex, query: QueryParams) -> Page:
    found = open_job(read(Subject, query).id, workspace=index.home.root)
    return "job.html", {"watched": queues.watch(index, found)}
