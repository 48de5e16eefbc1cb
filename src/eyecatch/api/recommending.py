"""Recommending items, and saying why."""

from typing import Any

from eyecatch.api.bundles import Place, find_source, load_together
from eyecatch.api.scoring import load_model
from eyecatch.errors import EyecatchError
from eyecatch.scoring.answers import Explanation, Recommendations
from eyecatch.scoring.importance import Importance
from eyecatch.scoring.model import Model
from eyecatch.scoring.output import Written
from eyecatch.scoring.standalone import StandaloneModel
from eyecatch.workspace import Folder, Workspace


def recommend(
    run: Place,
    user: object = None,
    *,
    recall: Place | None = None,
    workspace: Folder = None,
    **how: Any,
) -> Recommendations:
    """Return a user's best items, of those that they haven't met. See `Model.recommend`."""
    model, proposer = _load_stages(run, recall, workspace)
    return model.recommend(user, recall=proposer, **how)


def recommend_all(
    run: Place, out: Place, *, recall: Place | None = None, workspace: Folder = None, **how: Any
) -> Written:
    """Write every user's list into a file. See `Model.recommend_all`."""
    model, proposer = _load_stages(run, recall, workspace)
    return model.recommend_all(out, recall=proposer, **how)


def similar(run: Place, item: object, *, workspace: Folder = None, **how: Any) -> Recommendations:
    """Return the items most like one. See `Model.similar`."""
    return _load(run, workspace).similar(item, **how)


def explain(
    run: Place, user: object, item: object, *, workspace: Folder = None, **how: Any
) -> Explanation:
    """Return the items of a user's past that weighed most in a score. See `Model.explain`."""
    return _load(run, workspace).explain(user, item, **how)


def importance(run: str, *, workspace: Folder = None) -> Importance:
    """Say how far a run's test metric falls when each feature or modality is shuffled."""
    return _load(run, workspace).importance()


def _load_stages(run: Place, recall: Place | None, workspace: Folder) -> tuple[Model, Model | None]:
    if recall is None:
        return _load(run, workspace), None
    sources = [find_source(name, Workspace.locate(workspace)) for name in (run, recall)]
    model, proposer = map(_of_clicks, load_together(sources, "auto"))
    return model, proposer


def _load(run: Place, workspace: Folder) -> Model:
    return _of_clicks(load_model(run, workspace=workspace))


def _of_clicks(model: Model | StandaloneModel) -> Model:
    if not isinstance(model, Model):
        raise EyecatchError(
            f'"{model.run}" knows no users or items.', "Use a model of a click log."
        )
    return model
