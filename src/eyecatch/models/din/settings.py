"""DIN's settings."""

from eyecatch.models.settings import TrainingSettings, Width, Widths


class DinSettings(TrainingSettings):
    """A click model over ids and histories."""

    dim: Width = 16
    """The width of every id's vector."""
    attention: Widths = (64, 16)
    """The hidden layers that weigh a history's entries."""
    hidden: Widths = (200, 80)
    """The hidden layers that turn everything into a score."""
