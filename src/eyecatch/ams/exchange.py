"""How ids reach the ranks that own them, and how vectors come back."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor


class Route(NamedTuple):
    """One round of look-ups, as this rank sees it."""

    asked: NDArray[np.int64]
    """The distinct ids that any worker wants of this rank."""
    answer: Callable[[Tensor], Tensor]
    """Trades the vectors of `asked` for those that this rank wanted. Gradients flow back."""


class Exchange:
    """All traffic between ranks passes through here. A lone rank owns every id and sends none."""

    def route(self, wanted: NDArray[np.int64]) -> Route:
        """Send a worker's sorted, distinct ids to their owners."""
        return Route(wanted, lambda vectors: vectors)

    def sum_gradients(self, parameters: Iterable[Tensor]) -> None:
        """Add up the gradients of parameters that every rank has a copy of."""
