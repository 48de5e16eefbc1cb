"""Layers that models share."""

from eyecatch.models.layers.mlp import Tower, mlp
from eyecatch.models.layers.pooling import AttentivePooling, sum_pooling
from eyecatch.models.layers.preference import PreferenceExtractor
from eyecatch.models.layers.ragged import Ragged, Shared

__all__ = [
    "AttentivePooling",
    "PreferenceExtractor",
    "Ragged",
    "Shared",
    "Tower",
    "mlp",
    "sum_pooling",
]
