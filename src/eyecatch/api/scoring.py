"""Using a run's model."""

import pyarrow as pa

from eyecatch import tracking
from eyecatch.api.kinds import Kind
from eyecatch.data.reading import Source
from eyecatch.scoring.evaluation import Evaluation
from eyecatch.scoring.model import Model
from eyecatch.scoring.standalone import LabelledEvaluation, StandaloneModel
from eyecatch.workspace import Folder, Workspace


def load_model(
    run: str, *, device: str = "auto", workspace: Folder = None
) -> Model | StandaloneModel:
    """Load a run's best weights, to score or evaluate any number of tables."""
    home = Workspace.locate(workspace)
    found = tracking.open_run(run, home)
    model: Model | StandaloneModel = Kind.of(found.trained().built_in()[0]).load(
        found, home, device
    )
    return model


def predict(run: str, rows: Source, *, column: str = "score", workspace: Folder = None) -> pa.Table:
    """Return the rows of a file or a frame, in order, with their scores in one more column."""
    return load_model(run, workspace=workspace).predict(rows, column=column)


def evaluate(
    run: str,
    rows: Source | None = None,
    *,
    by: str | None = None,
    k: int | None = None,
    workspace: Folder = None,
) -> Evaluation | LabelledEvaluation:
    """Measure a run on labelled rows, by default its test split. See `Model.evaluate`."""
    return load_model(run, workspace=workspace).evaluate(rows, by=by, k=k)
