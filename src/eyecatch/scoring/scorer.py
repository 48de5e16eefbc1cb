"""A model with frozen tables: what validation measures, what is saved, and what predicts."""

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from eyecatch.ams import FrozenServer
from eyecatch.auc import Scores
from eyecatch.data import Dataset, Split
from eyecatch.data.batch import Batch
from eyecatch.errors import EyecatchError
from eyecatch.models import model_class
from eyecatch.models.layers import AttentivePooling, Ragged
from eyecatch.models.ranker import Inputs, Ranker, Schema
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.base import Advance, Chosen, Content, EventScorer
from eyecatch.scoring.lookup import Lookup, table_counts
from eyecatch.scoring.metrics import OrderMetrics, measure_chances
from eyecatch.scoring.queries import Ids, Queries
from eyecatch.scoring.shards import Holdings, load_shards, save_shards, under_prefix, with_prefix
from eyecatch.scoring.top import catalogue_of
from eyecatch.settings import Settings

ENTRIES_AT_ONCE = 100_000
ROWS_AT_ONCE = 4096
ITEMS_AT_ONCE = 1 << 15


def build_model(model: str, settings: Settings, dataset: Dataset, seed: int = 0) -> Ranker:
    """Make an untrained model to fit a dataset, leaving the caller's random state as it was."""
    items, fields = dataset.featurizer.items, list(table_counts(dataset.featurizer))[1:]
    of_items = [f"column.{column.name}" for column in items.categorical_columns] if items else []
    schema = Schema(
        fields=len(fields),
        item_fields=tuple(map(fields.index, of_items)),
        item_numeric=len(items.numeric_columns) if items else 0,
        numeric=len(dataset.featurizer.numeric),
        raw_widths={name: features.width for name, features in dataset.raw_features.items()},
        items=bool(items),
        histories=bool(dataset.featurizer.history_length),
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        built: Ranker = model_class(model)(settings, schema)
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
class Scorer(EventScorer):
    """Gives rows their probabilities, in fp32, and never runs a tower."""

    model: Ranker
    lookup: Lookup
    server: FrozenServer

    @classmethod
    def load(cls, path: Path | None, model: Ranker, lookup: Lookup, exchange: Exchange) -> Self:
        """Fill `model` with the weights that `save` stored, from any number of ranks."""
        weights, _ = load_shards(path, exchange)
        fill_model(model.to(device := lookup.device), weights)
        vectors = lookup.layout.join(weights, "tables.").to(device)
        outputs = {name: weights[f"outputs.{name}"].to(device) for name in model.towers}
        return cls(
            model.eval().requires_grad_(False), lookup, FrozenServer(vectors, outputs, exchange)
        )

    def save(self, path: Path | None, tables: dict[str, Tensor]) -> None:
        """Store the weights. `tables` is the server's state, which a warm start goes on from."""
        divided = with_prefix("outputs.", self.server.outputs) | tables
        held = Holdings(with_prefix("model.", self.model.state_dict()), divided)
        save_shards(path, held, self.server.exchange)

    @torch.inference_mode()
    def score(self, split: Split, advance: Advance = int) -> Scores:
        """Each rank scores the rows `rank::ranks`. The leader gets all, and the others none."""
        exchange = self.server.exchange
        rank, ranks = exchange.rank, exchange.ranks
        outputs = torch.empty(len(range(rank, len(split), ranks)))
        size = _rows_at_once(split.featurizer.history_length)
        for batch in split.batches(size * ranks, shuffle=False, rank=rank, ranks=ranks):
            outputs[batch.position // ranks] = self.model(self._inputs(batch)).cpu()
            advance(len(batch) * ranks)
        return self.finish(_interleave_at_leader(outputs, exchange)).numpy()

    @torch.no_grad()
    def score_all(self, queries: Queries, items: Ids | None = None) -> Tensor:
        items = np.arange(self._catalogue_size) if items is None else items
        outputs, split = torch.empty(len(queries), len(items)), queries.split
        for row, length in enumerate(split.rows["history_length"].tolist()):
            size = _rows_at_once(length)
            for start in range(0, len(items), size):
                batch = split.pair(row, items[start : start + size])
                outputs[row, start : start + size] = self.model(self._inputs(batch))
        return self.finish(outputs)

    def likeness(self, item: int) -> Tensor:
        if self.model.dim == 1 and not self.model.towers:
            raise EyecatchError(
                "this model knows each item as one number, which says nothing of what it is like.",
                "Use another, such as two-tower or item-knn.",
            )
        vectors = self._item_directions
        return vectors @ vectors[item]

    @torch.no_grad()
    def grown(self, dataset: Dataset, raw: Mapping[str, Content]) -> Self:
        device, outputs = self.lookup.device, {}
        lookup = Lookup(dataset.featurizer, self.model, device)
        for name, stored in self.server.outputs.items():
            outputs[name] = pad(stored, (0, 0, 0, catalogue_of(dataset).size - len(stored)))
            if name in raw:
                items, features = (torch.from_numpy(each).to(device) for each in raw[name])
                outputs[name][items] = self.model.towers[name](features)
        return replace(self, lookup=lookup, server=replace(self.server, outputs=outputs))

    @torch.no_grad()
    def attention(self, query: Queries, item: int) -> dict[str, Tensor]:
        weights = {}

        def watch(name: str, layer: AttentivePooling, given: tuple[Tensor, Tensor, Ragged]) -> None:
            queries, keys, history = given
            weights[name] = layer.weigh(queries, history.items.take(keys))[0].cpu()

        # Hooks go on a copy, since other threads may be scoring with the model.
        model = copy.deepcopy(self.model, {id(self.model.towers): self.model.towers})
        for name, layer in model.named_modules():
            if isinstance(layer, AttentivePooling):
                layer.register_forward_pre_hook(partial(watch, name))
        model(self._inputs(query.split.pair(0, np.array([item]))))
        return weights

    def all_items(self) -> Iterator[tuple[Inputs, int]]:
        """Look up the whole catalogue, a part at a time. Each part comes with its size."""
        for start in range(0, self._catalogue_size, ITEMS_AT_ONCE):
            items = np.arange(start, min(start + ITEMS_AT_ONCE, self._catalogue_size))
            with self.server.exchange.counted_as("evaluation"):
                inputs = self.lookup.of_items(items, self.server)
            yield inputs, len(items)

    @cached_property
    @torch.no_grad()
    def _item_directions(self) -> Tensor:
        """Ids and each modality count alike. New items all have one id, which tells nothing."""
        parts = []
        for inputs, size in self.all_items():
            views = [inputs.items * ~inputs.new[:, None], *inputs.outputs.values()]
            parts.append(normalize(torch.cat([normalize(each[:size]) for each in views], dim=1)))
        return torch.cat(parts)

    @property
    def _catalogue_size(self) -> int:
        items = self.lookup.featurizer.items
        return items.size if items else 1

    def _inputs(self, batch: Batch) -> Inputs:
        if self.server.exchange.ranks == 1:
            return self.lookup(batch, self.server)
        with self.server.exchange.counted_as("evaluation"):
            return self.lookup(batch, self.server)

    def finish(self, outputs: Tensor) -> Tensor:
        """Turn what the model gives into scores."""
        # A log that kept a share of the non-clicks has its odds raised by the inverse.
        return outputs.double().add_(math.log(self.lookup.featurizer.negative_rate)).sigmoid_()

    def _measure_more(
        self, order: OrderMetrics, split: Split, scores: Scores, chosen: Chosen
    ) -> OrderMetrics:
        labels = split.rows["label"][chosen] == 1
        return measure_chances(order, labels, scores[chosen], split.featurizer.negative_rate)


def _rows_at_once(history_length: int) -> int:
    return min(ROWS_AT_ONCE, ENTRIES_AT_ONCE // max(history_length, 1))


def _interleave_at_leader(values: Tensor, exchange: Exchange) -> Tensor:
    parts = exchange.deal(values, [len(values)] + [0] * (exchange.ranks - 1), "evaluation")
    whole = values.new_empty(sum(map(len, parts)))
    for rank, part in enumerate(parts):
        whole[rank :: exchange.ranks] = part
    return whole
