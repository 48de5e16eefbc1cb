"""The table of models. It holds import strings, so that naming a model doesn't load torch."""

import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from eyecatch.errors import EyecatchError, suggest
from eyecatch.models.settings import TrainingSettings

if TYPE_CHECKING:
    from eyecatch.models.ranker import Ranker

MODELS = {
    "dicm": ("dicm.settings:DicmSettings", "dicm.model:Dicm"),
    "din": ("din.settings:DinSettings", "din.model:Din"),
    "deepfm": ("deepfm.settings:DeepFmSettings", "deepfm.model:DeepFm"),
    "dcn": ("dcn.settings:DcnSettings", "dcn.model:Dcn"),
    "logistic": ("logistic.settings:LogisticSettings", "logistic.model:Logistic"),
}


def settings_class(model: str) -> type[TrainingSettings]:
    if model not in MODELS:
        return _own_model(model).Settings
    found: type[TrainingSettings] = resolve_name(f"{__package__}.{MODELS[model][0]}")
    return found


def model_class(model: str) -> "type[Ranker]":
    if model not in MODELS:
        return _own_model(model)
    found: type[Ranker] = resolve_name(f"{__package__}.{MODELS[model][1]}")
    return found


def short_name(model: str) -> str:
    """Return what a model goes by in a run's name: `mine` for `package.module:Mine`."""
    return model.rpartition(":")[2].lower()


def parse_settings(model: str, values: Mapping[str, Any]) -> TrainingSettings:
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
