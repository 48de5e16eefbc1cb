"""Using a run's model."""

import pyarrow as pa

from eyecatch import tracking
from eyecatch.api.bundles import Place, find_bundle, load_together
from eyecatch.api.kinds import Kind
from eyecatch.data.reading import Source as Table
from eyecatch.scoring.evaluation import Evaluation
from eyecatch.scoring.model import Model
from eyecatch.scoring.standalone import LabelledEvaluation, StandaloneModel
from eyecatch.serving.bundle import Source
from eyecatch.workspace import Folder, Workspace


def load_model(
    run: Place, *, device: str = "auto", workspace: Folder = None
) -> Model | StandaloneModel:
    """Load a run's best weights, or a bundle by its folder, for any number of calls."""
    home = Workspace.locate(workspace)
    if folder := find_bundle(run, home):
        return load_together([Source.of_bundle(folder)], device)[0]
    found = tracking.open_run(str(run), home)
    model: Model | StandaloneModel = Kind.of(found.trained().built_in()[0]).load(
        found, home, device
    )
    return model


def predict(
    run: Place, rows: Table, *, column: str = "score", workspace: Folder = None
) -> pa.Table:
    """Return the rows of a file or a frame, in order, with their scores in one more column."""
    return load_model(run, workspace=workspace).predict(rows, column=column)


def evaluate(
    run: Place,
    rows: Table | None = None,
    *,
    by: str | None = None,
    k: int | None = None,
    workspace: Folder = None,
) -> Evaluation | LabelledEvaluation:
    """Measure a run on labelled rows, by default its test split. See `Model.evaluate`."""
    return load_model(run, workspace=workspace).evaluate(rows, by=by, k=k)
