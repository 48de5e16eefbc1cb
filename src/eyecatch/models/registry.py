"""The table of models. It holds import strings, so that naming a model doesn't load torch."""

import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from eyecatch.errors import EyecatchError, suggest
from eyecatch.models.settings import TrainingSettings
from eyecatch.settings import Settings

if TYPE_CHECKING:
    from eyecatch.models.ranker import Ranker


class Entry(NamedTuple):
    """Where a model is: the class `name` in `folder/model.py`, with `nameSettings` beside it."""

    folder: str
    name: str
    kind: str = "ranker"
    """Models of one kind are trained, measured and used alike."""


MODELS = {
    "dicm": Entry("dicm", "Dicm"),
    "din": Entry("din", "Din"),
    "deepfm": Entry("deepfm", "DeepFm"),
    "dcn": Entry("dcn", "Dcn"),
    "logistic": Entry("logistic", "Logistic"),
    "two-tower": Entry("two_tower", "TwoTower", "retriever"),
    "item-knn": Entry("item_knn", "ItemKnn", "neighbours"),
    "siamese": Entry("siamese", "Siamese", "matcher"),
    "classifier": Entry("classifier", "Classifier", "classifier"),
}


def kind_of(model: str) -> str:
    """A model of the user's own is a ranker."""
    return MODELS[model].kind if model in MODELS else "ranker"


def settings_class(model: str) -> type[Settings]:
    if model not in MODELS:
        return _own_model(model).Settings
    folder, name, _ = MODELS[model]
    found: type[Settings] = resolve_name(f"{__package__}.{folder}.settings:{name}Settings")
    return found


def model_class(model: str) -> type[Any]:
    if model not in MODELS:
        return _own_model(model)
    folder, name, _ = MODELS[model]
    found: type[Any] = resolve_name(f"{__package__}.{folder}.model:{name}")
    return found


def short_name(model: str) -> str:
    """Return what a model goes by in a run's name: `mine` for `package.module:Mine`."""
    return model.rpartition(":")[2].lower()


def parse_settings(model: str, values: Mapping[str, Any]) -> Settings:
    """Fill in a model's defaults around what the user chose."""
    return settings_class(model).parse(values, f"settings of {model}")


def _own_model(model: str) -> "type[Ranker]":
    """Import `package.module:Class`, from the current folder if it isn't installed."""
    if ":" not in model:
        raise EyecatchError(
            f'there is no model "{model}".',
            f"{suggest(model, MODELS)} Name one of your own as package.module:Class.",
        )
    from eyecatch.models.ranker import Ranker

    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        found = resolve_name(model)
    except (ImportError, AttributeError, ValueError) as error:
        raise EyecatchError(
            f'the model "{model}" can\'t be imported: {error}.',
            "Run from the folder that has its module, or install that, and check the name.",
        ) from error
    if not (isinstance(found, type) and issubclass(found, Ranker)):
        raise EyecatchError(
            f'"{model}" is not a model.', "Derive the class from eyecatch.models.ranker.Ranker."
        )
    if not issubclass(found.Settings, TrainingSettings):
        raise EyecatchError(
            f'the Settings of "{model}" lack those of training.',
            "Derive them from eyecatch.models.TrainingSettings.",
        )
    return found
