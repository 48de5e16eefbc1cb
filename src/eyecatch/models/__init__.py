"""The models, a folder each: `settings.py`, which needs no torch, and `model.py`.

A model is pure tensor code. It declares its tables and towers, and its caller looks them up.
"""

from eyecatch.models.registry import (
    MODELS,
    kind_of,
    model_class,
    parse_settings,
    settings_class,
    short_name,
)
from eyecatch.models.settings import TrainingSettings

__all__ = [
    "MODELS",
    "TrainingSettings",
    "kind_of",
    "model_class",
    "parse_settings",
    "settings_class",
    "short_name",
]
