"""DIN's settings."""

from eyecatch.models.settings import DeepSettings


class DinSettings(DeepSettings):
    """A click model over ids and histories."""
