"""The task of predicting clicks."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from eyecatch.ams import Exchange, TrainingServer
from eyecatch.data import Dataset, Featurizer, Split
from eyecatch.data.batch import Batch
from eyecatch.hardware import choose_device, has_fast_bf16
from eyecatch.hashing import key_of
from eyecatch.models import TrainingSettings
from eyecatch.scoring import Metrics
from eyecatch.scoring.lookup import NO_IDS, Hiding, Lookup, table_counts
from eyecatch.scoring.scorer import Scorer, build_model, raw_features
from eyecatch.training.optimiser import DenseOptimiser
from eyecatch.training.task import Advance, Measures
from eyecatch.training.taste import draw_rivals, taste_loss


class Result(BaseModel):
    """How a finished run did, with the weights that were best on validation."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    run: str
    valid: Metrics
    test: Metrics
    best_step: int
    steps: int
    epochs: float
    samples_per_second: float
    """Over all training steps, with the loader and without validation or checkpoints."""


class ClickTask:
    """Trains a ranker on a dataset's labels, by log loss."""

    def __init__(self, dataset: Dataset, model: str, settings: TrainingSettings, seed: int) -> None:
        self.dataset, self.settings, self.seed = dataset, settings, seed
        self.rows: Mapping[str, int] = dataset.summary.rows
        self.device = device = choose_device(settings.device)
        automatic = settings.precision == "auto" and has_fast_bf16(device)
        self.bf16 = automatic or settings.precision == "bf16"
        self.model = build_model(model, settings, dataset, seed).to(device)
        self.optimiser = DenseOptimiser(self.model, settings.lr, settings.averaging)
        self.lookup = Lookup(dataset.featurizer, self.model, device)
        self.exchange = Exchange()
        self.server = TrainingServer(
            self.lookup.layout,
            self.model.towers,
            raw_features(dataset),
            self.exchange,
            seed=seed,
            device=device,
        )
        dataset.train.preload()
        self._chances = _hiding_chances(dataset.featurizer, settings)
        self._validated: Scorer

    def batches(self, epoch: int, start: int) -> Iterable[Batch]:
        size = self.settings.batch_size
        return self.dataset.train.batches(size, seed=self.seed, epoch=epoch, start=start)

    def learn(self, batch: Batch, step: int) -> Tensor:
        settings, model = self.settings, self.model
        hiding = Hiding(key_of(self.seed, "hiding", step), self._chances)
        rivals = NO_IDS
        if model.taste_weight:
            rivals = draw_rivals(self.dataset.train, key_of(self.seed, "rivals", step))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
            inputs = self.lookup(batch, self.server, hiding, rivals)
            logits = model(inputs)
        labels = batch.label.to(self.device)
        total = clicks = binary_cross_entropy_with_logits(logits, labels, reduction="sum")
        for outputs in inputs.outputs.values() if model.taste_weight else ():
            total = total + model.taste_weight * taste_loss(outputs, inputs, batch)
        # The loss is a sum, so a row counts the same in a short last batch, or on any rank.
        total.backward()
        self.exchange.sum_gradients(self.optimiser.parameters)
        self.optimiser.step(step)
        self.server.update(settings.table_lr)
        return clicks.detach() / len(batch)

    def validate(self, advance: Advance) -> Measures:
        average = self.optimiser.average
        self._validated = Scorer(average, self.lookup, self.server.freeze(average.towers))
        return _evaluate(self._validated, self.dataset.valid, advance)

    def merit(self, measures: Measures) -> tuple[float, ...]:
        # Log loss decides where AUC is level or undefined.
        metrics = Metrics.model_validate(measures)
        return metrics.auc or 0.0, -metrics.logloss

    def describe(self, measures: Measures) -> str:
        auc = "undefined" if measures["auc"] is None else f"{measures['auc']:.4f}"
        return f"AUC {auc}   log loss {measures['logloss']:.4f}"

    def save(self, path: Path) -> None:
        self._validated.save(path)

    def test(self, path: Path, advance: Advance) -> Measures:
        scorer = Scorer.load(path, self.optimiser.average, self.lookup)
        return _evaluate(scorer, self.dataset.test, advance)

    def state(self) -> dict[str, Tensor]:
        return self.optimiser.state() | self.server.state()


def _evaluate(scorer: Scorer, split: Split, advance: Advance) -> Measures:
    return scorer.measure(split, scorer.score(split, advance)).model_dump()


def _hiding_chances(featurizer: Featurizer, settings: TrainingSettings) -> NDArray[np.float32]:
    """Return how likely a step is to hide each id.

    Rare ids are hidden most: they are the ones that the model would otherwise learn by heart,
    and the most like those that it will meet as unknown.
    """
    counts = np.concatenate(list(table_counts(featurizer).values()), dtype=np.float32)
    chances: NDArray[np.float32] = settings.rare_rows / (settings.rare_rows + counts.clip(min=1))
    return chances
