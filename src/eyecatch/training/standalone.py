"""What the tasks of labelled examples share. Every rank has the whole model, and no server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from eyecatch.auc import Scores
from eyecatch.data import LabelledDataset
from eyecatch.data.shuffle import batch_positions
from eyecatch.data.split import SPLITS
from eyecatch.media import MODALITIES
from eyecatch.models.settings import EncodingSettings
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.shards import Holdings, load_shards, save_shards
from eyecatch.scoring.standalone import ENCODER, RECORD, ModelRecord
from eyecatch.tracking import Recorder, Run
from eyecatch.training import insights
from eyecatch.training.optimiser import DenseOptimiser
from eyecatch.training.task import Advance, Measures, choose_hardware, save_scores
from eyecatch.workspace import publish, write_record

Positions = NDArray[np.int64]
SettingsT = TypeVar("SettingsT", bound=EncodingSettings)
ModelT = TypeVar("ModelT", bound=nn.Module)


class StandaloneTask(ABC, Generic[SettingsT, ModelT]):
    """A model, its optimiser and its saved files. A batch is the positions of its examples."""

    scored_at_once: int
    rates: Mapping[str, float] = {}
    """For the model's children that learn at another rate than `lr`."""
    fine_tunes = False
    raw_width = 0
    save_encoder: Callable[[Path], object] | None = None

    def __init__(
        self,
        dataset: LabelledDataset,
        model: str,
        settings: SettingsT,
        seed: int,
        exchange: Exchange,
        **warm_start: object,
    ) -> None:
        self.dataset, self.settings, self.seed, self.exchange = dataset, settings, seed, exchange
        self.name, self.modality = model, MODALITIES[dataset.summary.modality]
        self.encoders = dataset.spec.encoders.model_copy(
            update={self.modality.name: settings.encoder}
        )
        self.splits = {split: dataset.rows(split) for split in SPLITS}
        self.labels = {split: rows["label"].to_numpy() for split, rows in self.splits.items()}
        self.rows: Mapping[str, int] = dataset.summary.rows
        self.device, self.bf16 = choose_hardware(settings, exchange)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.model = self._build().to(self.device)
        self.optimiser = DenseOptimiser(
            self.model, settings.lr, settings.averaging, trained=self.fine_tunes, rates=self.rates
        )
        self._gradients: list[Tensor] = []

    @abstractmethod
    def _build(self) -> ModelT:
        """Prepare the examples, and make the untrained model."""

    @abstractmethod
    def _loss(self, batch: Positions, step: int) -> Tensor:
        """Return the sum of the losses of one or more examples."""

    @abstractmethod
    def _score(self, split: str, rows: slice) -> Scores:
        """Apply the averaged weights."""

    @abstractmethod
    def _measure(self, split: str, scores: Scores, run: Run | None) -> Measures:
        """Measure a whole split. With a run, these are the final weights."""

    def start_from(self, weights: Path | None) -> None:
        raise NotImplementedError("planning refuses a warm start of these models")

    def batches(self, epoch: int, start: int) -> Iterable[Positions]:
        own = slice(self.exchange.rank, None, self.exchange.ranks)
        size = self.settings.batch_size
        return (b[own] for b in batch_positions(self.rows["train"], size, self.seed, epoch, start))

    def learn(self, batch: Positions, step: int) -> Tensor:
        loss = torch.zeros((), device=self.device)
        if len(batch):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
                loss = self._loss(batch, step)
            loss.backward()
        self._gradients = self.optimiser.take_gradients()
        self.exchange.sum_gradients(self._gradients, torch.bfloat16 if self.bf16 else torch.float32)
        self.optimiser.step(step, self._gradients)
        return loss.detach()

    def freeze(self) -> None:
        """The averaged weights stand still until the next step, so they need no copy."""

    def validate(self, advance: Advance) -> Measures:
        return self._evaluate("valid", advance, None)

    def test(self, run: Run | None, advance: Advance) -> Measures:
        weights, _ = load_shards(run.weights if run else None, self.exchange)
        self.optimiser.average.load_state_dict(weights)
        measures = self._evaluate("test", advance, run)
        save_scores(run, "test", self._scores)
        return measures

    def save(self, run: Run | None) -> None:
        if not run:
            return
        if not (run.folder / RECORD).exists():
            self._save_description(run)
        save_shards(run.weights, Holdings(self.optimiser.average.state_dict(), {}), Exchange())
        save_scores(run, "valid", self._scores)

    def state(self) -> Holdings:
        return Holdings(self.optimiser.state(), {})

    def record_histograms(self, recorder: Recorder, step: int) -> None:
        insights.record_weights(recorder, self.model, self._gradients, step)

    def take_counts(self) -> dict[str, int]:
        return {}

    def report(self, counts: Mapping[str, int]) -> dict[str, Any]:
        return {}

    def _evaluate(self, split: str, advance: Advance, run: Run | None) -> Measures:
        """The ranks take chunks in turn, so a row has the same company on any number of them."""
        rows, size, exchange = len(self.splits[split]), self.scored_at_once, self.exchange
        classes = self.dataset.summary.classes
        scores = np.zeros((rows, len(classes)) if classes else rows)
        for first in range(0, rows, size * exchange.ranks):
            if (start := first + size * exchange.rank) < rows:
                scores[start : start + size] = self._score(split, slice(start, start + size))
            advance(min(size * exchange.ranks, rows - first))
        joined = exchange.collect(torch.from_numpy(scores).view(-1)).sum(0).view(scores.shape)
        self._scores = joined.numpy()
        measures: Measures = exchange.announce(self._measure(split, self._scores, run))
        return measures

    def _save_description(self, run: Run) -> None:
        if self.save_encoder and not (run.folder / ENCODER).exists():
            with self.dataset.workspace.scratch() as scratch:
                (draft := scratch / ENCODER).mkdir()
                self.save_encoder(draft)
                for file in draft.glob("*.safetensors"):
                    file.chmod(draft.stat().st_mode & 0o666)  # It is made private.
                publish(draft, run.folder / ENCODER)
        # A local encoder goes by its folder's name alone, since its files have been copied.
        encoder = str(self.settings.encoder)
        encoder = f"./{Path(encoder).name}" if Path(encoder).is_absolute() else encoder
        spec = self.dataset.spec.model_dump(exclude={"base"}, exclude_none=True)
        spec[self.dataset.spec.table]["path"] = "."
        spec["encoders"] = self.encoders.only(self.modality, encoder)
        record = ModelRecord(
            run=run.record().name,
            model=self.name,
            settings=self.settings.model_dump() | {"encoder": encoder},
            spec=spec,
            modality=self.modality.name,
            classes=self.dataset.summary.classes,
            raw_width=self.raw_width,
        )
        write_record(run.folder / RECORD, record.model_dump(mode="json"))
