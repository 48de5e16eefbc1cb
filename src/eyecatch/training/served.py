"""What all tasks share whose ids and towers are on the model server."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eyecatch.ams import TableLayout, TrainingServer
from eyecatch.data import Dataset, Featurizer, Split
from eyecatch.data.batch import Batch
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.hashing import key_of
from eyecatch.models import TrainingSettings
from eyecatch.models.ranker import Inputs
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.lookup import Hiding, Lookup, table_counts
from eyecatch.scoring.scorer import Scorer, build_model, fill_model
from eyecatch.scoring.shards import ZEROS, Holdings, load_shards
from eyecatch.tracking import Recorder, Run
from eyecatch.tracking.traffic import Held, Traffic
from eyecatch.training import insights
from eyecatch.training.optimiser import DenseOptimiser
from eyecatch.training.task import Advance, Measures, choose_hardware, save_scores

GRAPH_ROWS = 8

Dense = TypeVar("Dense", bound=Callable[..., Any])


class ServedTask:
    """A model of an event log, with its server and its optimiser. It lacks only a loss."""

    scorer_class: ClassVar[type[Scorer]] = Scorer

    def __init__(
        self,
        dataset: Dataset,
        model: str,
        settings: TrainingSettings,
        seed: int,
        exchange: Exchange,
        *,
        first_row: int = 0,
        warm: bool = False,
    ) -> None:
        """Prepare to train on the training split's rows from `first_row` on, maybe `warm`."""
        self.dataset, self.settings, self.seed, self.exchange = dataset, settings, seed, exchange
        self.train = replace(dataset.train, rows=dataset.train.rows[first_row:])
        self.rows: Mapping[str, int] = dataset.summary.rows | {"train": len(self.train)}
        self.device, self.bf16 = choose_hardware(settings, exchange)
        device = self.device
        self.model = build_model(model, settings, dataset, seed).to(device)
        trained = warm and not settings.reset_tables
        self.optimiser = DenseOptimiser(
            self.model, settings.lr, settings.averaging, trained=trained
        )
        self.lookup = Lookup(dataset.featurizer, self.model, device, exchange.rank, exchange.ranks)
        self.server = TrainingServer(
            self.lookup.layout,
            self.model.towers,
            dataset.raw_features,
            exchange,
            seed=seed,
            device=device,
        )
        self.train.preload()
        self._chances = _hiding_chances(dataset.featurizer, self.lookup.layout, settings)
        self._frozen: Scorer
        self._scores = np.empty(0)
        self._gradients: list[Tensor] = []
        self._prepare()

    def _prepare(self) -> None:
        """Do what else a kind of task needs before its first step."""

    @torch.no_grad()
    def start_from(self, weights: Path | None) -> None:
        """Take the weights of a run whose tables are the start of this one's.

        An id that is new since then starts from the unknown row, which stood for it so far.
        """

        def choose(name: str, stored: int) -> NDArray[np.int64] | None:
            kind, _, table = name.partition(".")
            if kind == "outputs" or self.settings.reset_tables:
                return None
            rows = np.arange(self.server.layout.sizes[table])
            # The unknown row has had the most steps, and has all but stopped. A new id must learn.
            rows[stored:] = ZEROS if kind == "squares" else UNKNOWN
            return rows

        stored, _ = load_shards(weights, self.exchange, choose)
        for model in (self.model, self.optimiser.average):
            fill_model(model, stored)
        if not self.settings.reset_tables:
            for name, rows in self.server.state().items():
                rows.copy_(stored[name])

    def _dense(self, step: Dense) -> Dense:
        """Return the part of a step that is pure tensor code, as the settings would have it run."""
        if self.settings.graph != "extracted":
            return step
        from eyecatch import graph  # It loads the compiler, which takes a second.

        return graph.extract(step)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def _look_up(self, batch: Batch, step: int, rivals: NDArray[np.int64]) -> Inputs:
        hiding = Hiding(key_of(self.seed, "hiding", step), self._chances)
        return self.lookup(batch, self.server, hiding, rivals)

    def _descend(self, loss: Tensor, batch: Batch, step: int) -> None:
        """`loss` is a sum, so a row counts the same in a short last batch, or on any rank."""
        loss.backward()
        self.server.update(self.settings.table_lr)
        self._gradients = gradients = self.optimiser.take_gradients()
        # A bf16 product's gradient has been rounded to bf16 already.
        self.exchange.sum_gradients(gradients, torch.bfloat16 if self.bf16 else torch.float32)
        self.optimiser.step(step, gradients)
        self.server.counts["rows"] += len(batch)
        for features in self.server.raw.values():
            self.server.counts["uses"] += sum(
                features.count(each.numpy()) for each in (batch.item, batch.history)
            )

    def freeze(self) -> None:
        average = self.optimiser.average
        self._frozen = self.scorer_class(average, self.lookup, self.server.freeze(average.towers))

    def validate(self, advance: Advance) -> Measures:
        return self._evaluate(self.dataset.valid, advance)

    def save(self, run: Run | None) -> None:
        self._frozen.save(run.weights if run else None, self.server.state())
        save_scores(run, "valid", self._scores)

    def test(self, run: Run | None, advance: Advance) -> Measures:
        weights = run.weights if run else None
        average = self.optimiser.average
        self._frozen = self.scorer_class.load(weights, average, self.lookup, self.exchange)
        measures = self._evaluate(self.dataset.test, advance)
        save_scores(run, "test", self._scores)
        return measures

    def record_graph(self, recorder: Recorder) -> None:
        batch = self.train.gather(np.arange(min(len(self.train), GRAPH_ROWS)))
        insights.record_graph(recorder, self.model, self.lookup, self.server, batch)

    def record_histograms(self, recorder: Recorder, step: int) -> None:
        insights.record_histograms(recorder, self.model, self._gradients, self.server, step)

    def record_embeddings(self, recorder: Recorder, step: int) -> None:
        with self.exchange.counted_as("evaluation"):
            insights.record_embeddings(recorder, self._frozen, self.dataset, step)

    def state(self) -> Holdings:
        return Holdings(self.optimiser.state(), self.server.state())

    def take_counts(self) -> dict[str, int]:
        counts = {f"sent {kind}": size for kind, size in self.exchange.sent.items()}
        counts |= self.server.counts
        self.exchange.sent.clear()
        self.server.counts.clear()
        return counts

    def report(self, counts: Mapping[str, int]) -> dict[str, Any]:
        server, train = self.server, self.dataset.train
        held = Held(
            raw_features=sum(features.nbytes for features in server.raw.values()),
            tables=sum(rows.nbytes for rows in server.state().values()),
        )
        # Uses are counted over all modalities, so each costs the mean of their vectors' sizes.
        sizes = [(each.item_bytes, int(each.present.sum())) for each in server.raw.values()]
        raw_bytes = sum(size * n for size, n in sizes) // max(sum(n for _, n in sizes), 1)
        traffic = Traffic.of(
            counts,
            [Held(**each) for each in self.exchange.gather(held.model_dump())],
            rows=len(train),
            row_bytes=train.rows.nbytes + train.histories.items.nbytes,
            raw_bytes=raw_bytes,
        )
        return {"traffic": traffic.model_dump()}

    def _evaluate(self, split: Split, advance: Advance) -> Measures:
        self._scores = scores = self._frozen.score(split, advance)
        metrics = self._frozen.measure(split, scores).model_dump() if self.exchange.leads else None
        measures: Measures = self.exchange.announce(metrics)
        return measures


def _hiding_chances(
    featurizer: Featurizer, layout: TableLayout, settings: TrainingSettings
) -> NDArray[np.float32]:
    """Return how likely a step is to hide each id.

    Rare ids are hidden most: they are the ones that the model would otherwise learn by heart,
    and the most like those that it will meet as unknown.
    """
    counts = np.ones(layout.rows, np.float32)
    for name, table in table_counts(featurizer).items():
        counts[layout.starts[name] :][: len(table)] = table.clip(min=1)
    chances: NDArray[np.float32] = settings.rare_rows / (settings.rare_rows + counts)
    return chances
