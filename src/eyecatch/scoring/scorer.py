"""A model with frozen tables: what validation measures, what is saved, and what predicts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eyecatch.ams import FrozenServer
from eyecatch.auc import Scores
from eyecatch.data import Dataset, Split
from eyecatch.errors import EyecatchError
from eyecatch.models import TrainingSettings, model_class
from eyecatch.models.ranker import Ranker, Schema
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.lookup import Lookup, table_counts
from eyecatch.scoring.metrics import Metrics, measure
from eyecatch.scoring.shards import Holdings, load_shards, save_shards, under_prefix, with_prefix

ENTRIES_AT_ONCE = 100_000
ROWS_AT_ONCE = 4096


def build_model(model: str, settings: TrainingSettings, dataset: Dataset, seed: int = 0) -> Ranker:
    """Make an untrained model to fit a dataset, leaving the caller's random state as it was."""
    schema = Schema(
        fields=len(table_counts(dataset.featurizer)) - 1,
        numeric=len(dataset.featurizer.numeric),
        raw_widths={name: features.width for name, features in dataset.raw_features.items()},
        items=bool(dataset.featurizer.items),
        histories=bool(dataset.featurizer.history_length),
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        built = model_class(model)(settings, schema)
    if not hasattr(built, "dim"):
        raise EyecatchError(
            f"the model \"{model}\" doesn't say how wide its ids' vectors are.",
            "Set self.dim in its __init__.",
        )
    return built


def fill_model(model: Ranker, weights: dict[str, Tensor]) -> None:
    """Give a model the dense ones among a run's stored weights."""
    dense = under_prefix("model.", weights)
    shapes = [{k: v.shape for k, v in each.items()} for each in (model.state_dict(), dense)]
    if shapes[0] != shapes[1]:
        raise EyecatchError(
            "the model has other layers than the stored weights were trained in.",
            "Leave its layers' settings, and a model of your own's code, as they were for that "
            "run. Or train it from nothing.",
        )
    model.load_state_dict(dense)


@dataclass(frozen=True)
class Scorer:
    """Gives rows their probabilities, in fp32, and never runs a tower."""

    model: Ranker
    lookup: Lookup
    server: FrozenServer

    @classmethod
    def load(cls, path: Path | None, model: Ranker, lookup: Lookup, exchange: Exchange) -> "Scorer":
        """Fill `model` with the weights that `save` stored, from any number of ranks."""
        weights, _ = load_shards(path, exchange)
        fill_model(model.to(device := lookup.device), weights)
        vectors = lookup.layout.join(weights, "tables.").to(device)
        outputs = {name: weights[f"outputs.{name}"].to(device) for name in model.towers}
        return cls(model.eval(), lookup, FrozenServer(vectors, outputs, exchange))

    def save(self, path: Path | None, tables: dict[str, Tensor]) -> None:
        """Store the weights. `tables` is the server's state, which a warm start goes on from."""
        divided = with_prefix("outputs.", self.server.outputs) | tables
        held = Holdings(with_prefix("model.", self.model.state_dict()), divided)
        save_shards(path, held, self.server.exchange)

    @torch.inference_mode()
    def score(self, split: Split, advance: Callable[[int], object] = lambda rows: None) -> Scores:
        """Return each row's probability of a click, telling `advance` of each batch's rows.

        Each rank scores the rows `rank::ranks`. The leader gets them all, and the others none.
        """
        featurizer, exchange = self.lookup.featurizer, self.server.exchange
        rank, ranks = exchange.rank, exchange.ranks
        size = min(ROWS_AT_ONCE, ENTRIES_AT_ONCE // max(featurizer.history_length, 1))
        logits = torch.empty(len(range(rank, len(split), ranks)))
        for batch in split.batches(size * ranks, shuffle=False, rank=rank, ranks=ranks):
            with exchange.counted_as("evaluation"):
                inputs = self.lookup(batch, self.server)
            logits[batch.position // ranks] = self.model(inputs).cpu()
            advance(len(batch) * ranks)
        logits = _interleave_at_leader(logits, exchange).double()
        # A log that kept a share of the non-clicks has its odds raised by the inverse.
        return logits.add_(math.log(featurizer.negative_rate)).sigmoid_().numpy()

    def measure(
        self,
        split: Split,
        scores: Scores,
        chosen: NDArray[np.integer] | slice = slice(None),
        users: NDArray[np.integer] | None = None,
    ) -> Metrics:
        """Measure the `chosen` rows' scores. `users` groups rows, by default as stored."""
        featurizer, rows = self.lookup.featurizer, split.rows
        items = rows["item"][chosen]
        cold = featurizer.items.rows[items] == 0 if featurizer.items else np.zeros(len(items), bool)
        return measure(
            rows["label"][chosen] == 1,
            scores[chosen],
            (rows["user"] if users is None else users)[chosen],
            cold,
            featurizer.negative_rate,
        )


def _interleave_at_leader(values: Tensor, exchange: Exchange) -> Tensor:
    parts = exchange.deal(values, [len(values)] + [0] * (exchange.ranks - 1), "evaluation")
    whole = values.new_empty(sum(map(len, parts)))
    for rank, part in enumerate(parts):
        whole[rank :: exchange.ranks] = part
    return whole
