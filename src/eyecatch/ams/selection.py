"""Picking rows with repeats, so that work is done once for each distinct id."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, pad


class Selection(NamedTuple):
    """Picks rows of a matrix, and knows which picks share a row.

    That makes the gradient a sum over sorted runs: quicker than scattering, and reproducible
    on a GPU, where scattered additions come in any order.
    """

    picks: Tensor
    """`[picks]`: the row that each one takes."""
    order: Tensor
    """`[picks]`: the picks, sorted by their row."""
    starts: Tensor
    """`[rows]`: where each row's picks start in `order`."""

    def take(self, values: Tensor) -> Tensor:
        """Map `[rows, dim]` to `[picks, dim]`."""
        if not values.requires_grad:
            return values.index_select(0, self.picks)
        taken: Tensor = _Take.apply(values, self)
        return taken

    def collect(self, values: Tensor) -> Tensor:
        """Map `[picks, dim]` to `[rows, dim]`, by adding up the picks of each row."""
        return embedding_bag(self.order, values.contiguous(), self.starts, mode="sum")

    def among(self, rows: int) -> "Selection":
        """Pick the same from a matrix that has been padded to `rows` rows."""
        spare = (0, rows - len(self.starts))
        return self._replace(starts=pad(self.starts, spare, value=len(self.picks)))

    def to(self, device: torch.device) -> "Selection":
        return Selection(*(tensor.to(device) for tensor in self))


class _Take(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, selection: Selection) -> Tensor:
        ctx.selection = selection
        return values.index_select(0, selection.picks)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.selection.collect(gradient), None


def deduplicate(*groups: NDArray[np.int64]) -> tuple[NDArray[np.int64], list[Selection]]:
    """Return the sorted, distinct ids of all groups, and how to pick each group from them."""
    # Sorting plain integers is several times quicker than an argsort, so an id carries its place.
    packed = [np.sort(ids << 32 | np.arange(len(ids))) for ids in groups]
    ordered = [pairs >> 32 for pairs in packed]
    runs = [np.flatnonzero(_changes(ids)) for ids in ordered]
    firsts = [ids[run] for ids, run in zip(ordered, runs, strict=True)]
    # A stable sort merges runs that are already in order.
    merged = np.concatenate(firsts)
    merging = np.argsort(merged, kind="stable")
    new = _changes(merged[merging])
    distinct, places = merged[merging[new]], np.empty_like(merging)
    places[merging] = new.cumsum() - 1
    selections, done = [], 0
    for pairs, ids, run in zip(packed, ordered, runs, strict=True):
        rows, counts = places[done : done + len(run)], np.diff(run, append=len(ids))
        done += len(run)
        order, index = pairs & 0xFFFFFFFF, np.empty_like(ids)
        index[order] = rows.repeat(counts)
        ends = np.zeros(len(distinct) + 1, np.int64)
        ends[rows + 1] = counts
        selections.append(Selection(*map(torch.from_numpy, (index, order, ends.cumsum()[:-1]))))
    return distinct, selections


def end_to_end(*groups: NDArray[np.int64]) -> tuple[NDArray[np.int64], list[Selection]]:
    """Do what `deduplicate` does, but keep repeats: quicker, where there are few."""
    ids, selections, start = np.concatenate(groups), [], 0
    places = torch.arange(len(ids))
    for size in map(len, groups):
        selections.append(
            Selection(places[start : start + size], places[:size], (places - start).clamp_(0, size))
        )
        start += size
    return ids, selections


def _changes(ordered: NDArray[np.int64]) -> NDArray[np.bool_]:
    changes = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:])
    return changes


def bucket(size: int, bits: int = 5) -> int:
    """Round a size up to its first `bits` binary digits, or to a multiple of 64.

    oneDNN plans a bf16 product anew for every shape, so sizes are kept to a few.
    """
    step = max(64, 1 << max(size.bit_length() - bits, 0))
    return max(-(-size // step), 1) * step
