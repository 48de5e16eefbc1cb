"""Updates for the weights that every rank has a copy of."""

import copy

import torch
from torch import Tensor

from eyecatch.models.ranker import Ranker
from eyecatch.scoring.tensors import with_prefix

AVERAGE_EVERY = 4
WARM_UP = 9


class DenseOptimiser:
    """Adam, and a moving average of the weights, which scores better than any single step."""

    def __init__(self, model: Ranker, lr: float, decay: float) -> None:
        self.model, self.decay = model, decay
        self.parameters = list(model.parameters())
        self.average = copy.deepcopy(model).requires_grad_(False).eval()
        self._averaged = list(self.average.parameters())
        self._adam = torch.optim.Adam(self.parameters, lr, fused=True)
        for parameter in self.parameters:
            # Adam would only make these at its first step, too late for a resume to fill them.
            self._adam.state[parameter] = {
                "step": parameter.new_zeros(()),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }

    @torch.no_grad()
    def step(self, step: int) -> None:
        """Apply the gradients of step number `step`, counted from 0, and clear them."""
        self._adam.step()
        self._adam.zero_grad()
        # Early weights are poor, so the average starts with a short memory.
        decay = min(self.decay, step / (step + WARM_UP))
        every = AVERAGE_EVERY if decay > 0.9 else 1
        if step % every == 0:
            for averaged, parameter in zip(self._averaged, self.parameters, strict=True):
                averaged.lerp_(parameter, 1 - decay**every)

    def state(self) -> dict[str, Tensor]:
        state = with_prefix("model.", self.model.state_dict())
        state |= with_prefix("average.", self.average.state_dict())
        for name, parameter in self.model.named_parameters():
            state |= with_prefix(f"adam.{name}.", self._adam.state[parameter])
        return state
