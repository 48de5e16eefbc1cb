"""A second lesson for a tower: a click should look more like its user's history than others do."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eyecatch.data import Split
from eyecatch.data.batch import Batch
from eyecatch.hashing import random_bits
from eyecatch.models.ranker import Inputs

RIVALS = 256


def draw_rivals(train: Split, key: int) -> NDArray[np.int64]:
    """Return the items of random training rows, so that an item competes as often as it is shown.

    They come from the whole split, not from the batch, so that every rank draws the same.
    """
    positions = random_bits(key, np.arange(RIVALS)) % len(train)
    return np.asarray(train.rows)["item"][positions].astype(np.int64)


def taste_loss(outputs: Tensor, inputs: Inputs, batch: Batch) -> Tensor:
    """Sum, over the clicks that have a history, the softmax loss of picking the clicked item.

    `outputs` is a tower's `[items, dim]`. A label sets an item against one alternative at best,
    and this against all the rivals, which is worth most where clicks are few.
    """
    history, candidates, rivals = inputs.history, inputs.candidates, inputs.rivals
    rows = (batch.label * batch.offsets.diff()).nonzero().view(-1).to(outputs.device)
    sums = history.sum(outputs, outputs.new_ones(len(history.items.picks)))
    tastes = sums.index_select(0, rows) / history.lengths[rows, None]
    clicked = (tastes * candidates.take(outputs).index_select(0, rows)).sum(1, keepdim=True)
    itself = candidates.picks[rows, None] == rivals.picks
    others = (tastes @ rivals.take(outputs).T).masked_fill(itself, -torch.inf)
    return -torch.cat([clicked, others], dim=1).log_softmax(1)[:, 0].sum()
