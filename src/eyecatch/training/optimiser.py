"""Updates for the weights that every rank has a copy of."""

import copy
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from eyecatch.scoring.shards import with_prefix

AVERAGE_EVERY = 4
SHORT_MEMORY = 9
RISING_STEPS = 20
ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0.0,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}

ModelT = TypeVar("ModelT", bound=nn.Module)


class DenseOptimiser(Generic[ModelT]):
    """Adam, and a moving average of the weights, which scores better than any single step."""

    def __init__(
        self,
        model: ModelT,
        lr: float,
        decay: float,
        *,
        trained: bool,
        rates: Mapping[str, float] | None = None,
    ) -> None:
        """`trained` says that the first weights are good ones, which must not be thrown off.

        `rates` names the model's children that learn at another rate than `lr`.
        """
        self.model, self.decay, self.trained = model, decay, trained
        self._by_rate: dict[float, list[int]] = {}
        for place, (name, _) in enumerate(model.named_parameters()):
            rate = (rates or {}).get(name.partition(".")[0], lr)
            self._by_rate.setdefault(rate, []).append(place)
        self.parameters: list[Tensor] = list(model.parameters())
        self.average = copy.deepcopy(model).requires_grad_(False).eval()
        self._averaged = list(self.average.parameters())
        # Running statistics are averages already.
        self._buffers = list(zip(self.average.buffers(), model.buffers(), strict=True))
        self._moments: dict[str, Any] = {
            "exp_avgs": [torch.zeros_like(each) for each in self.parameters],
            "exp_avg_sqs": [torch.zeros_like(each) for each in self.parameters],
            "state_steps": [each.new_zeros(()) for each in self.parameters],
        }

    def take_gradients(self) -> list[Tensor]:
        """Return each parameter's gradient, and clear it."""
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        for parameter in self.parameters:
            parameter.grad = None
        return gradients

    @torch.no_grad()
    def step(self, step: int, gradients: list[Tensor]) -> None:
        """Apply the gradients of step number `step`, counted from 0."""
        # Until Adam has measured the gradients, it moves every weight by the full rate.
        rise = min((step + 1) / RISING_STEPS, 1) if self.trained else 1
        lists = {"params": self.parameters, "grads": gradients, **self._moments}
        for rate, places in self._by_rate.items():
            chosen: dict[str, Any] = {key: [each[i] for i in places] for key, each in lists.items()}
            # The class `Adam` would import the compiler, which takes most of a second.
            adam(**chosen, max_exp_avg_sqs=[], lr=rate * rise, **ADAM)
        for kept, buffer in self._buffers:
            kept.copy_(buffer)
        # A new model's first weights are poor, so its average starts with a short memory.
        decay = self.decay if self.trained else min(self.decay, step / (step + SHORT_MEMORY))
        every = AVERAGE_EVERY if decay > 0.9 else 1
        if step % every == 0:
            for averaged, parameter in zip(self._averaged, self.parameters, strict=True):
                averaged.lerp_(parameter, 1 - decay**every)

    def state(self) -> dict[str, Tensor]:
        state = with_prefix("model.", self.model.state_dict())
        state |= with_prefix("average.", self.average.state_dict())
        names = [name for name, _ in self.model.named_parameters()]
        for kind, tensors in self._moments.items():
            state |= with_prefix(f"adam.{kind}.", dict(zip(names, tensors, strict=True)))
        return state
