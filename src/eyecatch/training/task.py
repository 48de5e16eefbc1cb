"""All that the loop knows of what it trains."""

from collections.abc import Callable, Iterable, Mapping, Sized
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from eyecatch.auc import Scores
from eyecatch.hardware import choose_device, choose_rank_device, has_fast_bf16
from eyecatch.models.settings import LoopSettings
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.shards import Holdings
from eyecatch.tracking import Recorder, Run
from eyecatch.workspace import replacing

BatchT = TypeVar("BatchT", bound=Sized)
Advance = Callable[[int], object]
Measures = dict[str, float | int | None]
"""By name. Floats become curves, integers are counts, and `None` is undefined."""


def choose_hardware(settings: LoopSettings, exchange: Exchange) -> tuple[torch.device, bool]:
    """Return this rank's device, and whether all ranks train in bf16."""
    if exchange.ranks > 1:
        device = choose_rank_device(settings.device, exchange.local_rank)
    else:
        device = choose_device(settings.device)
    # Machines may differ, but their gradients must be of one type.
    (slow,) = exchange.anyone(not has_fast_bf16(device))
    return device, settings.precision == "bf16" or (settings.precision == "auto" and not slow)


def save_scores(run: Run | None, split: str, scores: Scores) -> None:
    """Keep a split's scores, for a run's ROC and for the interval of two runs' difference."""
    if run and len(scores):
        with replacing(run.scores(split)) as draft, draft.open("wb") as file:
            np.save(file, scores)


class Task(Protocol[BatchT]):
    """A model, its data, its loss and its metrics, as one rank has them.

    All ranks make the same calls in the same order. Only the leader is given the run.
    """

    exchange: Exchange
    rows: Mapping[str, int]
    """The sizes of the splits `train`, `valid` and `test`. A refit has only the first."""

    def start_from(self, weights: Path | None) -> None:
        """Take another run's weights as the first. Only the leader has their path."""

    def batches(self, epoch: int, start: int) -> Iterable[BatchT]:
        """Return this rank's part of each batch, from the row at position `start` of an epoch."""

    def learn(self, batch: BatchT, step: int) -> Tensor:
        """Update the weights, and return the sum of this rank's rows' losses."""

    def freeze(self) -> None:
        """Take the present weights as those to validate and to save."""

    def validate(self, advance: Advance) -> Measures:
        """Measure them."""

    def merit(self, measures: Measures) -> tuple[float, ...]:
        """Rank a validation. Higher is better."""

    def describe(self, measures: Measures) -> str:
        """Put a validation in a line."""

    def save(self, run: Run | None) -> None:
        """Store the weights that were just frozen."""

    def test(self, run: Run | None, advance: Advance) -> Measures:
        """Measure the weights that `save` stored."""

    def state(self) -> Holdings:
        """Return the live tensors that a checkpoint saves, and that a resume writes into."""

    def record_graph(self, recorder: Recorder) -> None:
        """Show how the model's modules feed each other."""

    def record_histograms(self, recorder: Recorder, step: int) -> None:
        """Show the weights, and the gradients of the step that has just been taken."""

    def record_embeddings(self, recorder: Recorder, step: int) -> None:
        """Show what the final weights have learned."""

    def take_counts(self) -> dict[str, int]:
        """Return what this rank has counted since it was last asked."""

    def report(self, counts: Mapping[str, int]) -> dict[str, Any]:
        """Return what the run's result should say of all ranks' counts."""
