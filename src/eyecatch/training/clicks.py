"""The task of predicting clicks."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from eyecatch.ams import TableLayout, TrainingServer
from eyecatch.data import Dataset, Featurizer, Split
from eyecatch.data.batch import Batch
from eyecatch.errors import EyecatchError
from eyecatch.hardware import choose_device, choose_rank_device, has_fast_bf16
from eyecatch.hashing import key_of
from eyecatch.models import TrainingSettings
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring import Metrics
from eyecatch.scoring.lookup import NO_IDS, Hiding, Lookup, table_counts
from eyecatch.scoring.scorer import Scorer, build_model
from eyecatch.scoring.shards import Holdings
from eyecatch.tracking import Recorder, Run
from eyecatch.tracking.traffic import Held, Traffic
from eyecatch.training import insights
from eyecatch.training.optimiser import DenseOptimiser
from eyecatch.training.task import Advance, Measures
from eyecatch.training.taste import draw_rivals, taste_loss
from eyecatch.workspace import replacing

GRAPH_ROWS = 8


class ClickTask:
    """Trains a ranker on a dataset's labels, by log loss."""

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
        if exchange.ranks > 1:
            self.device = device = choose_rank_device(settings.device, exchange.local_rank)
        else:
            self.device = device = choose_device(settings.device)
        # Machines may differ, but their gradients must be of one type.
        (slow,) = exchange.anyone(not has_fast_bf16(device))
        self.bf16 = settings.precision == "bf16" or (settings.precision == "auto" and not slow)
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

    def batches(self, epoch: int, start: int) -> Iterable[Batch]:
        size, rank, ranks = self.settings.batch_size, self.exchange.rank, self.exchange.ranks
        return self.train.batches(
            size, seed=self.seed, epoch=epoch, start=start, rank=rank, ranks=ranks
        )

    def learn(self, batch: Batch, step: int) -> Tensor:
        settings, model = self.settings, self.model
        hiding = Hiding(key_of(self.seed, "hiding", step), self._chances)
        rivals = NO_IDS
        if model.taste_weight:
            rivals = draw_rivals(self.train, key_of(self.seed, "rivals", step))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            inputs = self.lookup(batch, self.server, hiding, rivals)
            logits = model(inputs)
        if logits.shape != (len(batch),):
            raise EyecatchError(
                f"the model gave the shape {list(logits.shape)} for {len(batch):,} rows.",
                "Return one logit a row from forward, as with .view(-1).",
            )
        labels = batch.label.to(self.device)
        total = clicks = binary_cross_entropy_with_logits(logits, labels, reduction="sum")
        for outputs in inputs.outputs.values() if model.taste_weight else ():
            total = total + model.taste_weight * taste_loss(outputs, inputs, batch)
        # The loss is a sum, so a row counts the same in a short last batch, or on any rank.
        total.backward()
        self.server.update(settings.table_lr)
        self._gradients = gradients = self.optimiser.take_gradients()
        # A bf16 product's gradient has been rounded to bf16 already.
        self.exchange.sum_gradients(gradients, torch.bfloat16 if self.bf16 else torch.float32)
        self.optimiser.step(step, gradients)
        self.server.counts["rows"] += len(batch)
        for features in self.server.raw.values():
            self.server.counts["uses"] += sum(
                features.count(each.numpy()) for each in (batch.item, batch.history)
            )
        return clicks.detach()

    def freeze(self) -> None:
        average = self.optimiser.average
        self._frozen = Scorer(average, self.lookup, self.server.freeze(average.towers))

    def validate(self, advance: Advance) -> Measures:
        return self._evaluate(self.dataset.valid, advance)

    def merit(self, measures: Measures) -> tuple[float, ...]:
        # Log loss decides where AUC is level or undefined.
        metrics = Metrics.model_validate(measures)
        return metrics.auc or 0.0, -metrics.logloss

    def describe(self, measures: Measures) -> str:
        auc = "undefined" if measures["auc"] is None else f"{measures['auc']:.4f}"
        return f"AUC {auc}   log loss {measures['logloss']:.4f}"

    def save(self, run: Run | None) -> None:
        self._frozen.save(run.weights if run else None, self.server.state())
        self._save_scores(run, "valid")

    def test(self, run: Run | None, advance: Advance) -> Measures:
        weights = run.weights if run else None
        self._frozen = Scorer.load(weights, self.optimiser.average, self.lookup, self.exchange)
        measures = self._evaluate(self.dataset.test, advance)
        self._save_scores(run, "test")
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

    def _save_scores(self, run: Run | None, split: str) -> None:
        """Keep the last scores, from which two runs' difference gets its interval."""
        if run and len(self._scores):
            with replacing(run.scores(split)) as draft, draft.open("wb") as file:
                np.save(file, self._scores)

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
