"""All that the loop knows of what it trains."""

from collections.abc import Callable, Iterable, Mapping, Sized
from pathlib import Path
from typing import Protocol, TypeVar

from torch import Tensor

BatchT = TypeVar("BatchT", bound=Sized)
Advance = Callable[[int], object]
Measures = dict[str, float | int | None]
"""By name. Floats become curves, integers are counts, and `None` is undefined."""


class Task(Protocol[BatchT]):
    """A model, its data, its loss and its metrics."""

    rows: Mapping[str, int]
    """The sizes of the splits `train`, `valid` and `test`."""

    def batches(self, epoch: int, start: int) -> Iterable[BatchT]:
        """Return an epoch's batches, from the row at position `start` of its order."""

    def learn(self, batch: BatchT, step: int) -> Tensor:
        """Update the weights, and return the batch's mean loss."""

    def validate(self, advance: Advance) -> Measures:
        """Measure the present weights."""

    def merit(self, measures: Measures) -> tuple[float, ...]:
        """Rank a validation. Higher is better."""

    def describe(self, measures: Measures) -> str:
        """Put a validation in a line."""

    def save(self, path: Path) -> None:
        """Store the weights that `validate` has just measured."""

    def test(self, path: Path, advance: Advance) -> Measures:
        """Measure the weights that `save` stored."""

    def state(self) -> dict[str, Tensor]:
        """Return the live tensors that a checkpoint saves, and that a resume writes into."""
