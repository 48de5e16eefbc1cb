"""The pages inside a run."""

from typing import Any

from starlette.datastructures import QueryParams

from eyecatch import tracking
from eyecatch.api.comparing import main_metric
from eyecatch.api.kinds import Kind
from eyecatch.data import Dataset
from eyecatch.errors import EyecatchError
from eyecatch.formatting import metric_headings
from eyecatch.media import IMAGE
from eyecatch.models import kind_of
from eyecatch.scoring.context import typical_context
from eyecatch.tracking import Run, RunRecord
from eyecatch.web.workbench import gallery
from eyecatch.web.workbench import quality as qualities
from eyecatch.web.workbench.diagram import lay_out
from eyecatch.web.workbench.pages import Page
from eyecatch.web.workbench.pages.queries import Subject, read
from eyecatch.web.workbench.run_index import RunIndex
from eyecatch.web.workbench.standings import by_interest


def overview(index: RunIndex, query: QueryParams) -> Page:
    run, record, values = _open(index, query)
    splits = {
        split: record.result[split] for split in ("valid", "test") if record.result.get(split)
    }
    metrics, headings = run.curves.metrics(), metric_headings(next(iter(splits.values()), {}))
    of_events = record.model and Kind.of(record.model).data == "events"
    return "run/overview.html", values | {
        "results": [[split, *map(found.get, headings)] for split, found in splits.items()],
        "headings": list(headings.values()),
        "can_refit": of_events
        and record.state == "done"
        and run.weights.exists()
        and not record.refit,
        "curves": by_interest(metrics, [main_metric(metrics) or ""]),
    }


def histograms(index: RunIndex, query: QueryParams) -> Page:
    run, _, values = _open(index, query)
    # A layer's weights and its gradients lie side by side.
    names = sorted(run.histograms.names(), key=lambda n: (n.partition("/")[2] or n, "grad" in n))
    search = read(Subject, query).search.casefold()
    shown = [name for name in names if search in name.casefold()]
    return "run/histograms.html", values | {"names": shown, "total": len(names)}


def graph(index: RunIndex, query: QueryParams) -> Page:
    run, _, values = _open(index, query)
    toggled, found = query.getlist("toggle"), run.graph()
    diagram = found and lay_out(found, toggled)
    return "run/graph.html", values | {"graph": found, "diagram": diagram, "toggled": toggled}


def embeddings(index: RunIndex, query: QueryParams) -> Page:
    run, _, values = _open(index, query)
    # What a tower has learned says more than ids do.
    names = sorted(run.embeddings.names(), key=lambda name: name == "item ids")
    return "run/embeddings.html", values | {"names": names}


def quality(index: RunIndex, query: QueryParams) -> Page:
    run, record, values = _open(index, query)
    split: qualities.HeldOut = "test" if query.get("split") == "test" else "valid"
    split = "test" if run.scores("test").exists() and not run.scores("valid").exists() else split
    try:
        values |= {"quality": qualities.quality(run, split, index.home), "why_not": None}
    except EyecatchError as error:
        values |= {"quality": None, "why_not": _why_not(record, error)}
    return "run/quality.html", values | {"split": split}


def try_it(index: RunIndex, query: QueryParams) -> Page:
    run, record, values = _open(index, query)
    try:
        model, name, _ = run.trained().built_in()
        dataset = gallery.open_dataset(name, index.home)
    except EyecatchError as error:
        return "run/try.html", values | {"why_not": _why_not(record, error)}
    values |= {"why_not": None, "dataset": dataset}
    if not isinstance(dataset, Dataset):
        return f"run/try-{dataset.spec.table}.html", values
    kind = kind_of(model)
    values |= {"context": {} if kind == "neighbours" else typical_context(dataset), "kind": kind}
    if not dataset.featurizer.items:
        return "run/try-row.html", values
    settings = record.settings
    sees = "tower" in settings and settings.get("preferences", True)
    photos = sees and "image" in (settings["modalities"] or dataset.raw_features)
    encodes = photos and not dataset.spec.encoders.is_vectors(IMAGE) and dataset.featurizer.users
    return "run/try-shop.html", values | {"takes_photos": bool(encodes)}


def _why_not(record: RunRecord, error: EyecatchError) -> str:
    if record.state == "running" and not record.result:
        return "it has no weights yet.\nBuilt-in training has some from its first validation on."
    return str(error)


def _open(index: RunIndex, query: QueryParams) -> tuple[Run, RunRecord, dict[str, Any]]:
    record = (run := tracking.open_run(read(Subject, query).name, index.home)).record()
    values = {"record": record, "colour": index.colour(record), "has_weights": run.weights.exists()}
    return run, record, values
