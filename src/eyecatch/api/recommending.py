"""Recommending items."""

from collections.abc import Mapping

from eyecatch.api.scoring import load_model
from eyecatch.errors import EyecatchError
from eyecatch.scoring.model import Model
from eyecatch.scoring.recommending import Recommendations
from eyecatch.workspace import Folder


def recommend(
    run: str,
    user: object,
    *,
    k: int = 10,
    context: Mapping[str, object] | None = None,
    workspace: Folder = None,
) -> Recommendations:
    """Return a user's `k` best items, of those that they haven't met. See `Model.recommend`."""
    model = load_model(run, workspace=workspace)
    if not isinstance(model, Model):
        raise EyecatchError(
            f'the run "{run}" knows no users or items.', "Use a model of a click log."
        )
    return model.recommend(user, k=k, context=context)
