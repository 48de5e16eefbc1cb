"""What a ranker's run shows of its insides: the graph, histograms and items' embeddings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from eyecatch.ams import TrainingServer
from eyecatch.data import Dataset
from eyecatch.data.batch import Batch
from eyecatch.data.thumbnails import item_thumbnails
from eyecatch.media import MODALITIES
from eyecatch.models.ranker import Ranker
from eyecatch.scoring.lookup import NO_IDS, Lookup
from eyecatch.scoring.scorer import Scorer
from eyecatch.tracking import Recorder
from eyecatch.tracking.embeddings import MOST_VECTORS

SAMPLED_VALUES = 1 << 16
KEPT_THUMBNAILS = 1000
"""These outlive the dataset. A projector asks it for the others."""


@dataclass(frozen=True)
class _Sketch:
    """A server that needs no other rank: it answers with zeros, through the real towers."""

    real: TrainingServer

    def fetch(
        self, ids: NDArray[np.int64], items: NDArray[np.int64]
    ) -> tuple[Tensor, dict[str, Tensor]]:
        server, zeros = self.real, self.real.vectors.new_zeros
        outputs = {
            name: tower(zeros(len(items), server.raw[name].width))
            for name, tower in server.towers.items()
        }
        return zeros(len(ids), server.layout.width), outputs


def record_graph(
    recorder: Recorder, model: Ranker, lookup: Lookup, server: TrainingServer, batch: Batch
) -> None:
    recorder.graph_of_call(model, lambda: model(lookup(batch, _Sketch(server))))


def record_histograms(
    recorder: Recorder,
    model: Ranker,
    gradients: Sequence[Tensor],
    server: TrainingServer,
    step: int,
) -> None:
    """Of the tables, these show the rows that rank 0 owns."""
    tables = server.layout.split(server.vectors, "weights/tables.")
    record_weights(recorder, model, gradients, step, {"gradients/tables": server.gradient} | tables)


def record_weights(
    recorder: Recorder,
    model: nn.Module,
    gradients: Sequence[Tensor],
    step: int,
    more: Mapping[str, Tensor] | None = None,
) -> None:
    """Show a model's weights and their gradients, and `more` tensors by name."""
    if not recorder.run:
        return
    shown = dict(more or {})
    for (name, weights), gradient in zip(model.named_parameters(), gradients, strict=True):
        shown |= {f"weights/{name}": weights, f"gradients/{name}": gradient}
    for name, tensor in shown.items():
        # An odd stride meets every column of a matrix whose width is a power of two.
        recorder.histogram(name, tensor.flatten()[:: tensor.numel() // SAMPLED_VALUES | 1], step)


@torch.no_grad()
def record_embeddings(recorder: Recorder, scorer: Scorer, dataset: Dataset, step: int) -> None:
    """Show the items that training saw most: their ids' vectors, and their towers' outputs."""
    if not (catalogue := dataset.featurizer.items):
        return
    items, rows = NO_IDS, NO_IDS
    if recorder.run:
        items = catalogue.by_popularity[: min(MOST_VECTORS, len(catalogue.counts) - 1)]
        rows = catalogue.rows[items].astype(np.int64) + scorer.lookup.layout.starts["item"]
    vectors, outputs = scorer.server.fetch(np.sort(rows), np.sort(items))
    if not len(items):
        return
    shown = {"item ids": vectors[np.sort(rows).searchsorted(rows)]}
    places = np.sort(items).searchsorted(items)
    shown |= {f"item {MODALITIES[name].key}": each[places] for name, each in outputs.items()}
    labels = catalogue.ids.lookup(items)
    thumbnails = item_thumbnails(dataset, items[:KEPT_THUMBNAILS])
    thumbnails += [None] * (len(items) - len(thumbnails))
    for name, each in shown.items():
        recorder.embedding(name, each, labels=labels, thumbnails=thumbnails, step=step)
