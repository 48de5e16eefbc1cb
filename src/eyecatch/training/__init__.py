"""The one training loop, the tasks that it runs, and its checkpoints."""

from eyecatch.training.clicks import ClickTask
from eyecatch.training.loop import fit

__all__ = ["ClickTask", "fit"]
