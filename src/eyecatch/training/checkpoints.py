"""Where a run has got to, and saving that together with its tensors."""

from collections.abc import Mapping
from pathlib import Path

import torch
from pydantic import BaseModel, ConfigDict
from safetensors import safe_open
from torch import Tensor

from eyecatch.scoring.tensors import save_tensors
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


def save_checkpoint(path: Path, position: Position, state: Mapping[str, Tensor]) -> None:
    save_tensors(path, state, {"position": position.model_dump_json()})


@torch.no_grad()
def load_checkpoint(path: Path, state: Mapping[str, Tensor]) -> Position:
    """Fill the tensors of `state`. With no checkpoint yet, the run starts from its beginning."""
    if not path.exists():
        return Position()
    with safe_open(path, "pt") as stored:
        for name, tensor in state.items():
            tensor.copy_(stored.get_tensor(name))
        return Position.model_validate_json(stored.metadata()["position"])
