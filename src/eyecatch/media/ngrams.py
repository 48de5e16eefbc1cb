"""Raw features of a text that need no network: its character n-grams, hashed."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from eyecatch.hashing import random_bits

WIDTH = 1024
# Pairs are for scripts in which two characters make a word.
SHORTEST, LONGEST = 2, 5


def hashed_ngrams(texts: list[str]) -> NDArray[np.float32]:
    """Return `[texts, WIDTH]`, each of length 1. Case and spacing count for nothing."""
    plain = [re.sub(r"\s+", " ", f" {unicodedata.normalize('NFKC', t).casefold()} ") for t in texts]
    characters = np.frombuffer("".join(plain).encode("utf-32-le"), np.uint32)
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in plain])
    counts, hashes = np.zeros(len(texts) * WIDTH), random_bits(0, characters)
    for size in range(SHORTEST, LONGEST + 1):
        hashes = random_bits(0, hashes[:-1] + characters[size - 1 :])
        within = rows[: len(hashes)] == rows[size - 1 :]
        places = rows[: len(hashes)] * WIDTH + (hashes % WIDTH).astype(np.int64)
        # With random signs, collisions cancel out on average (Weinberger et al. 2009).
        signs = np.where(hashes >> 63, 1, -1)
        counts += np.bincount(places, signs * within, len(counts))
    features = counts.reshape(len(texts), WIDTH)
    lengths: NDArray[np.float64] = np.linalg.norm(features, axis=1, keepdims=True).clip(min=1)
    return (features / lengths).astype(np.float32)
