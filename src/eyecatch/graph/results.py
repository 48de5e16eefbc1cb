"""What a host function gives back, which the graph must know before it runs."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from eyecatch.graph.refusals import ExtractionError
from eyecatch.graph.sites import Place


class Shape(NamedTuple):
    """One result's sizes, type and place."""

    sizes: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device | None


def conform(result: Any, index: int, wanted: Shape, name: str, place: Place) -> Tensor:
    """Return one of a host function's results, on its device, if it is as declared."""
    found = result[index] if index < len(result) else None
    if (
        found is not None
        and found.ndim == 0
        and not wanted.sizes
        and torch.can_cast(found.dtype, wanted.dtype)
    ):
        found = found.to(wanted.dtype)
    if found is None or (tuple(found.shape), found.dtype) != (wanted.sizes, wanted.dtype):
        given = "nothing" if found is None else f"{list(found.shape)} of {found.dtype}"
        raise ExtractionError.at(
            place,
            f"{name} is declared to give {list(wanted.sizes)} of {wanted.dtype}, but gave {given}",
            "Correct its out=, or what it returns.",
        )
    # The graph may write over what it is given, and reads it as contiguous.
    given_back: Tensor = found.to(wanted.device, memory_format=torch.contiguous_format, copy=True)
    return given_back
