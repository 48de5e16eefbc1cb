"""The raw features that one rank owns."""

import warnings
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eyecatch.ams.selection import bucket
from eyecatch.data import RawFeatures
from eyecatch.data.memory import machine_memory
from eyecatch.data.storage import PRELOADED_SHARE
from eyecatch.errors import EyecatchError

DEVICE_SHARE = 0.5
READ_AT_ONCE = 2048
# The number of distinct items varies little from step to step, and a spare row costs a whole tower.
BUCKET_BITS = 7


class OwnFeatures:
    """Those of the items `rank::ranks`: on a GPU that has room for them, and otherwise mapped."""

    def __init__(self, features: RawFeatures, rank: int, ranks: int, device: torch.device) -> None:
        self.width, self.device = features.width, device
        self.present = np.asarray(features.present)
        self.places = features.places(rank, ranks)
        if lacking := np.count_nonzero(features.present[rank::ranks] & (self.places < 0)):
            raise EyecatchError(
                f"rank {rank} of {ranks} owns {lacking:,} items whose raw features this share of "
                "the dataset doesn't hold.",
                'Give "eyecatch data share" the same --nnodes, --node-rank and --nproc-per-node '
                "as torchrun, or use the whole dataset.",
            )
        with warnings.catch_warnings():
            # Only a read-only map may be larger than memory, and nothing writes to these.
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            self._parts = [
                torch.from_numpy(bits).view(torch.bfloat16) for _, bits in features.parts
            ]
        self._buffer = self._parts[0][:0]
        held = np.flatnonzero(self.places >= 0)
        self.item_bytes = self.width * torch.bfloat16.itemsize
        self.nbytes = len(held) * self.item_bytes
        stretches = torch.from_numpy(held[np.argsort(self.places[held])]).split(READ_AT_ONCE)
        if (
            device.type == "cuda"
            and self.nbytes < DEVICE_SHARE * torch.cuda.mem_get_info(device)[0]
        ):
            self._move(stretches, len(held))
        elif sum(part.nbytes for part in self._parts) < PRELOADED_SHARE * machine_memory():
            # Reading in order is quicker than faulting pages in at random.
            for stretch in stretches:
                self.gather(stretch.numpy())

    def __len__(self) -> int:
        return len(self.places)

    def count(self, items: NDArray[np.int64]) -> int:
        """Count the catalogue indices that have raw features, on whichever rank."""
        return int(np.count_nonzero(self.present.take(items)))

    def gather(self, owned: NDArray[np.int64]) -> tuple[Tensor, NDArray[np.int64]]:
        """Read the features of the rank's `owned`-th items, of those that have any.

        Return `[found + spare, width]` in the order that they are stored, and `[found]`: which of
        `owned` each one is. The first holds only until the next call.
        """
        places = self.places[owned]
        pairs = np.sort(places << 32 | np.arange(len(places)))
        pairs = pairs[pairs.searchsorted(0) :]
        places, which = pairs >> 32, pairs & 0xFFFFFFFF
        raw = self._room(bucket(len(places), BUCKET_BITS))
        raw[len(places) :] = 0
        starts = list(accumulate(map(len, self._parts), initial=0))
        bounds = places.searchsorted(starts)
        for part, start, low, high in zip(self._parts, starts, bounds, bounds[1:], strict=False):
            rows = torch.from_numpy(places[low:high] - start).to(part.device)
            torch.index_select(part, 0, rows, out=raw[low:high])
        return raw, which

    def _room(self, rows: int) -> Tensor:
        """Lend a step's largest tensor. Made anew for each size, it would fragment the heap."""
        if self._parts[0].is_cuda:
            return self._parts[0].new_empty(rows, self.width)
        if len(self._buffer) < rows:
            # Unlike torch, NumPy asks the kernel for huge pages.
            room = np.empty((rows + rows // 4, self.width), np.int16)
            self._buffer = torch.from_numpy(room).view(torch.bfloat16)
        return self._buffer[:rows]

    def _move(self, stretches: tuple[Tensor, ...], rows: int) -> None:
        moved = torch.empty(rows, self.width, dtype=torch.bfloat16, device=self.device)
        places, done = self.places.copy(), 0
        for stretch in stretches:
            raw, _ = self.gather(stretch.numpy())
            moved[done : done + len(stretch)] = raw[: len(stretch)]
            places[stretch.numpy()] = done + np.arange(len(stretch))
            done += len(stretch)
        self._parts, self.places = [moved], places
