"""Where a run has got to, and saving that together with its tensors."""

from collections import Counter
from pathlib import Path

import torch
from pydantic import BaseModel, ConfigDict

from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.shards import Holdings, load_shards, save_shards
from eyecatch.training.task import Measures


class Position(BaseModel):
    """All of the loop's state. The data's order and every random draw follow from `step`."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    step: int = 0
    """Steps done."""
    samples: int = 0
    seconds: float = 0.0
    """Spent on those steps, the loader included."""
    losses: list[float] = []
    """Of the steps since the last point of the curve."""
    validated_step: int = 0
    best_step: int = 0
    best: Measures | None = None
    stale: int = 0
    """Validations since the best."""
    counts: Counter[str] = Counter()
    """What the task has counted, summed over the ranks."""


def save_checkpoint(
    path: Path | None, position: Position, state: Holdings, exchange: Exchange
) -> None:
    """Store all ranks' state. Only the leader has a path."""
    save_shards(path, state, exchange, position.model_dump(mode="json"))


@torch.no_grad()
def load_checkpoint(path: Path | None, state: Holdings, exchange: Exchange) -> Position:
    """Fill the tensors of `state`. With no checkpoint yet, the run starts from its beginning."""
    if not exchange.announce(path and path.exists()):
        return Position()
    stored, position = load_shards(path, exchange)
    for name, tensor in (state.copied | state.divided).items():
        tensor.copy_(stored[name])
    return Position.model_validate(position)
