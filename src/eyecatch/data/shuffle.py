"""A true shuffle that holds no permutation in memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from eyecatch.hashing import key_of, random_bits

ROUNDS = 6
# A network over fewer bits than this reaches too few of the possible orders.
FEWEST_BITS = 8
SHUFFLED_AT_ONCE = 1 << 15


def batch_positions(
    size: int, batch_size: int, seed: int | None, epoch: int, start: int
) -> Iterator[NDArray[np.int64]]:
    """Yield each batch of an epoch over `range(size)`, from `start` on. No seed, no shuffle."""
    order = None if seed is None else Shuffle(size, key_of(seed, "order", epoch))
    step = max(SHUFFLED_AT_ONCE // batch_size, 1) * batch_size
    for first in range(start, size, step):
        positions = np.arange(first, min(first + step, size))
        if order:
            positions = order(positions)
        for offset in range(0, len(positions), batch_size):
            yield positions[offset : offset + batch_size]


class Shuffle:
    """A keyed bijection of `range(size)`.

    It is a Feistel network over the next power of two, applied again to whatever lands beyond
    `size` (cycle walking; Black and Rogaway 2002). Its round functions are random tables, each
    about as long as the square root of `size`.
    """

    def __init__(self, size: int, key: int) -> None:
        self._size = size
        bits = max((size - 1).bit_length(), FEWEST_BITS)
        self._low_bits = bits // 2
        shape = (ROUNDS, 1 << (bits - self._low_bits))
        noise = random_bits(key, np.arange(shape[0] * shape[1])).view(np.int64).reshape(shape)
        self._onto_high = noise[::2] & (shape[1] - 1)
        self._onto_low = noise[1::2] & ((1 << self._low_bits) - 1)

    def __call__(self, positions: NDArray[np.int64]) -> NDArray[np.int64]:
        shuffled = self._mix(positions)
        beyond = np.flatnonzero(shuffled >= self._size)
        while len(beyond):
            shuffled[beyond] = again = self._mix(shuffled[beyond])
            beyond = beyond[again >= self._size]
        return shuffled

    def _mix(self, positions: NDArray[np.int64]) -> NDArray[np.int64]:
        high, low = positions >> self._low_bits, positions & ((1 << self._low_bits) - 1)
        for onto_high, onto_low in zip(self._onto_high, self._onto_low, strict=True):
            high ^= onto_high.take(low)
            low ^= onto_low.take(high)
        return high << self._low_bits | low
