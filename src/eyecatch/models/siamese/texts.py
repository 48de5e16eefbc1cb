"""Pairs of texts as tensors. Each distinct text is there once, with little padding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

BLOCK_TOKENS = {"cpu": 768, "cuda": 16_384}

Tokenize = Callable[[list[str]], list[list[int]]]
"""Gives every text at least one token."""


@dataclass(frozen=True)
class Texts:
    """One side of some pairs."""

    tokens: Tensor
    """`[texts, length]`, the longest text first."""
    mask: Tensor
    """`[texts, length]`: false for padding."""
    blocks: list[tuple[slice, slice]]
    """Rectangles of those two that cover all tokens."""
    index: Tensor
    """`[pairs]`: each pair's text."""

    @classmethod
    def of(cls, texts: Sequence[str], tokenize: Tokenize, device: torch.device) -> "Texts":
        distinct = list(dict.fromkeys(texts))
        tokenized = sorted(zip(tokenize(distinct), distinct, strict=True), key=lambda t: -len(t[0]))
        places = {text: place for place, (_, text) in enumerate(tokenized)}
        lengths = np.array([len(tokens) for tokens, _ in tokenized])
        mask = np.arange(lengths[0]) < lengths[:, None]
        padded = np.zeros(mask.shape, np.int64)
        padded[mask] = np.concatenate([tokens for tokens, _ in tokenized])
        blocks, start = [], 0
        while start < len(lengths):
            end = start + max(BLOCK_TOKENS[device.type] // int(lengths[start]), 1)
            blocks.append((slice(start, end), slice(int(lengths[start]))))
            start = end
        return cls(
            torch.tensor(padded, device=device),
            torch.tensor(mask, device=device),
            blocks,
            torch.tensor([places[text] for text in texts], device=device),
        )
