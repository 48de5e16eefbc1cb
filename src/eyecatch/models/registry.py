"""The table of models. It holds import strings, so that naming a model doesn't load torch."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from eyecatch.errors import EyecatchError, suggest
from eyecatch.models.settings import TrainingSettings

if TYPE_CHECKING:
    from eyecatch.models.ranker import Ranker

MODELS = {
    "dicm": ("eyecatch.models.dicm.settings:DicmSettings", "eyecatch.models.dicm.model:Dicm"),
    "din": ("eyecatch.models.din.settings:DinSettings", "eyecatch.models.din.model:Din"),
}


def settings_class(model: str) -> type[TrainingSettings]:
    if model not in MODELS:
        raise EyecatchError(f'there is no model "{model}".', suggest(model, MODELS))
    found: type[TrainingSettings] = resolve_name(MODELS[model][0])
    return found


def model_class(model: str) -> "type[Ranker]":
    found: type[Ranker] = resolve_name(MODELS[model][1])
    return found


def parse_settings(model: str, values: Mapping[str, Any]) -> TrainingSettings:
    """Fill in a model's defaults around what the user chose."""
    return settings_class(model).parse(values, f"settings of {model}")
