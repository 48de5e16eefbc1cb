"""Randomness as a function of (seed, step, row or id), so that no process holds any state.

A run therefore draws the same numbers after a resume, and on any number of ranks.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray


def key_of(*parts: int | str) -> int:
    """Return the 64-bit key of one stream of numbers, such as `key_of(seed, "order", epoch)`."""
    text = "\0".join(map(str, parts))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def random_bits(key: int, counters: NDArray[np.integer]) -> NDArray[np.uint64]:
    """Return 64 random bits for each counter: SplitMix64 (Steele et al. 2014), by position."""
    bits = counters.astype(np.uint64)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(key)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(multiplier)
    bits ^= bits >> np.uint64(31)
    return bits


def random_uniform(key: int, counters: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return a number in [0, 1) for each counter."""
    return (random_bits(key, counters) >> np.uint64(11)) * 2.0**-53
