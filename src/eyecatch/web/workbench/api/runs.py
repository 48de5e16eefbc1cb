"""Routes for comparing runs, and for looking inside one."""

import base64
from itertools import chain
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from eyecatch import tracking
from eyecatch.api import runs
from eyecatch.tracking.distributions import Distribution
from eyecatch.tracking.graphs import Graph
from eyecatch.web.workbench import curves, quality
from eyecatch.web.workbench.api.shared import Home, Index, as_json, download
from eyecatch.web.workbench.projector import Projector
from eyecatch.web.workbench.standings import View, standings

BYTE_ORDER_MARK = "\ufeff"
"""Excel needs it to read UTF-8."""

router = APIRouter(tags=["runs"])


class Edit(BaseModel):
    name: str | None = None
    notes: str | None = Field(None, max_length=100_000)


class Export(View, curves.Window):
    """A stretch of a metric, of the runs that a view draws."""


@router.get("/runs")
def list_runs(index: Index, view: Annotated[View, Query()]) -> Response:
    """Rank the runs that pass the filters."""
    return as_json(standings(index, view))


@router.get("/runs.csv")
def runs_csv(index: Index, view: Annotated[View, Query()]) -> Response:
    """Download those rows, with every column."""
    table = standings(index, view.model_copy(update={"wide": True}))
    return download(["".join([BYTE_ORDER_MARK, *table.csv_lines()])], "runs.csv", "text/csv")


@router.post("/curves")
def draw(home: Home, chart: curves.Chart) -> Response:
    """Reduce one metric of several runs to lines, which hide no spike and no NaN."""
    return as_json(curves.lines(home, chart))


@router.get("/curves.csv")
def curves_csv(index: Index, export: Annotated[Export, Query()]) -> Response:
    """Download every point."""
    names = [row.name for row in standings(index, export).drawn]
    lines = chain([BYTE_ORDER_MARK], curves.csv_of(index.home, names, export))
    return download(lines, "curves.csv", "text/csv")


@router.get("/run")
def show_run(home: Home, name: str) -> Response:
    """Give a run's record, and the names of all that it has logged."""
    run = tracking.open_run(name, home)
    logged = {kind: getattr(run, kind).names() for kind in ("curves", "histograms", "embeddings")}
    return as_json(dict(run.record()) | logged)


@router.patch("/run")
def edit_run(home: Home, name: str, edit: Edit) -> Response:
    """Rename a run, or replace its notes."""
    run = tracking.open_run(name, home)
    if edit.notes is not None:
        run.update(notes=edit.notes.strip())
    if edit.name is not None:
        run = runs.rename_run(name, edit.name, workspace=home.root)
    return as_json(run.record())


@router.delete("/run")
def remove_run(home: Home, name: str) -> dict[str, str]:
    """Remove a run that isn't training."""
    runs.remove_run(name, workspace=home.root)
    return {"removed": name}


@router.get("/run/histogram")
def histogram(home: Home, name: str, histogram: str) -> Response:
    """Give one series of histograms as quantiles over the steps, and on shared bins."""
    return as_json(Distribution.of(tracking.open_run(name, home).histograms.read(histogram)))


@router.get("/run/graph")
def graph(home: Home, name: str) -> Graph | None:
    """Give the model's modules, and which feed which."""
    return tracking.open_run(name, home).graph()


@router.get("/run/quality")
def held_out(home: Home, name: str, split: quality.HeldOut = "valid") -> Response:
    """Give ROC curves and calibration, or a classifier's confusions."""
    return as_json(quality.quality(tracking.open_run(name, home), split, home))


@router.get("/run/embedding")
def embedding(home: Home, name: str, embedding: str) -> Response:
    """Project an embedding. `points` is float32 `[points, 3]` and `pictured` bytes, in Base64."""
    projector = _projector(home, name, embedding)
    points, variance = projector.projection.components
    arrays = {"points": points.astype("<f4"), "pictured": projector.pictured.astype(np.uint8)}
    packed = {key: base64.b64encode(array.tobytes()) for key, array in arrays.items()}
    facts = {"width": projector.embedding.vectors.shape[1], "step": projector.embedding.step}
    return as_json({**packed, **facts, "variance": variance, "captions": projector.captions})


@router.get("/run/embedding/search")
def search(home: Home, name: str, embedding: str, search: str) -> Response:
    """List the points whose captions hold a text."""
    return as_json(_projector(home, name, embedding).search(search))


@router.get("/run/embedding/neighbours")
def neighbours(
    home: Home, name: str, embedding: str, point: int, k: Annotated[int, Query(ge=1, le=1000)] = 20
) -> Response:
    """List a point's nearest neighbours by cosine, in all the dimensions."""
    projector = _projector(home, name, embedding)
    found = projector.projection.neighbours(projector.checked(point), k)
    return as_json([{"point": point, "cosine": cosine} for point, cosine in found.items()])


@router.get("/run/embedding/thumbnail")
def thumbnail(home: Home, name: str, embedding: str, point: int) -> Response:
    """Give a point's picture."""
    return Response(_projector(home, name, embedding).thumbnail(point), media_type="image/jpeg")


def _projector(home: Home, name: str, embedding: str) -> Projector:
    return Projector.open(tracking.open_run(name, home), embedding, home)
