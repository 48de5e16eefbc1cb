"""DICM's settings."""

from eyecatch.models.din.settings import DinSettings
from eyecatch.models.settings import PreferenceSettings


class DicmSettings(PreferenceSettings, DinSettings):
    """A click model that also sees images, text or audio."""
