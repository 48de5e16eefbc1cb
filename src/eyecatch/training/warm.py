"""Starting from an earlier run's weights, on a dataset that has grown since."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.scoring.scorer import fill_model
from eyecatch.scoring.shards import ZEROS, load_shards
from eyecatch.training.clicks import ClickTask


@torch.no_grad()
def warm_start(task: ClickTask, weights: Path | None) -> None:
    """Fill an untrained task from a run whose tables are the start of its own.

    An id that is new since then starts from the unknown row, which stood for it so far. Only the
    leader has the path.
    """

    def choose(name: str, stored: int) -> NDArray[np.int64] | None:
        kind, _, table = name.partition(".")
        if kind == "outputs" or task.settings.reset_tables:
            return None
        rows = np.arange(task.server.layout.sizes[table])
        # The unknown row has had the most steps, and has all but stopped. A new id must yet learn.
        rows[stored:] = ZEROS if kind == "squares" else UNKNOWN
        return rows

    stored, _ = load_shards(weights, task.exchange, choose)
    for model in (task.model, task.optimiser.average):
        fill_model(model, stored)
    if not task.settings.reset_tables:
        for name, rows in task.server.state().items():
            rows.copy_(stored[name])
