"""Several processes at one piece of work: starting them, their traffic, and ending them together.

Nothing here knows a model. This module and `launcher` need no torch.
"""

import os

TIMEOUT = 60.0
"""The seconds for which a rank may give no sign of life, by default."""


def torchrun_ranks() -> int | None:
    """Return the number of ranks, if `torchrun` or its like started this as one of them."""
    named = all(key in os.environ for key in ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"))
    return int(os.environ["WORLD_SIZE"]) if named else None


def restarted() -> bool:
    """Whether `torchrun` has run this command before, and is now trying it again."""
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)) > 0


def speaks() -> bool:
    """Whether this process is the one that prints results."""
    return not torchrun_ranks() or int(os.environ["RANK"]) == 0
