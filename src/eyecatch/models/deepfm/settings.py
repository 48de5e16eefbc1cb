"""DeepFM's settings."""

from eyecatch.models.settings import FieldSettings


class DeepFmSettings(FieldSettings):
    """A click model of pairwise interactions between all fields, and an MLP over them."""
