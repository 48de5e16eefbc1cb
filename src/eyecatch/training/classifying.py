"""The task of telling files' classes."""

import weakref
from contextlib import ExitStack

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from eyecatch.auc import Scores
from eyecatch.data.labelled.files import reading_files
from eyecatch.errors import EyecatchError
from eyecatch.hashing import key_of, random_uniform
from eyecatch.media import IMAGE, MediaFeatures, MediaStore, encode_with
from eyecatch.media.encoders import EncoderChoice, choose_encoder
from eyecatch.media.grids import choose_grid
from eyecatch.models.classifier.model import Classifier
from eyecatch.models.classifier.settings import ClassifierSettings
from eyecatch.scoring.classifying import SCORED_AT_ONCE, score_files
from eyecatch.scoring.labelled_metrics import measure_classes
from eyecatch.tracking import Recorder, Run
from eyecatch.tracking.confusions import Confusion
from eyecatch.training.augmenting import augment
from eyecatch.training.standalone import Positions, StandaloneTask
from eyecatch.training.task import Measures

SCALING_FILES = 2048
# Of the mean spread. A feature that hardly varies would otherwise blow up where it does.
LEAST_SPREAD = 0.1
SHOWN_FILES = 1000


class ClassTask(StandaloneTask[ClassifierSettings, Classifier]):
    """Trains by cross entropy, on raw features that the workspace's media store caches."""

    scored_at_once = SCORED_AT_ONCE

    def _build(self) -> Classifier:
        settings = self.settings
        if settings.from_scratch:
            choice = choose_grid(self.modality, settings.size)
        else:
            with MediaStore(self.dataset.workspace.images) as store:
                choice = choose_encoder(self.modality, self.encoders, store)
        sizes = np.cumsum([0, *map(len, self.splits.values())])
        self._firsts = dict(zip(self.splits, sizes, strict=False))
        self._raw = self._encode(choice)
        self.raw_width, self.save_encoder = self._raw.width, choice.save
        model = Classifier(settings, self.raw_width, len(self.dataset.summary.classes))
        sample = self._read("train", _spread_over(self.rows["train"], SCALING_FILES))
        values = torch.from_numpy(sample).view(-1, len(model.mean))
        spread = values.std(0, correction=0)
        model.mean.copy_(values.mean(0))
        model.spread.copy_(spread.clamp(min=LEAST_SPREAD * float(spread.mean()) or 1))
        return model

    def _encode(self, choice: EncoderChoice) -> MediaFeatures:
        digests = [each for rows in self.splits.values() for each in rows["digest"].to_pylist()]
        store, exchange = self.dataset.workspace.images, self.exchange
        with reading_files(self.dataset.folder, digests) as files:
            if exchange.ranks > 1:
                # A machine's ranks share one cache, so each need only encode a part.
                with encode_with(
                    self.modality, files[exchange.rank :: exchange.ranks], choice, store
                ):
                    exchange.gather(None)
            opened = ExitStack()
            raw = opened.enter_context(encode_with(self.modality, files, choice, store))
        weakref.finalize(self, opened.close)
        for reason in raw.unreadable.values():
            raise EyecatchError(
                f"a stored {self.modality.noun} of {self.dataset.ref} can't be read: {reason}.",
                "Remove the dataset, and add it again.",
            )
        return raw

    def _read(self, split: str, positions: Positions) -> NDArray[np.float32]:
        return self._raw.read(self._firsts[split] + positions)

    def _loss(self, batch: Positions, step: int) -> Tensor:
        settings, raw = self.settings, self._read("train", batch)
        if settings.from_scratch:
            grids = raw.reshape(len(batch), settings.size, settings.size, -1)
            draws = self._draws("augmenting", step, batch, 3)
            pictures = self.modality == IMAGE
            raw = augment(grids, draws, settings.shift, flip=settings.flip, pictures=pictures)
        draws = self._draws("dropout", step, batch, self.model.head.in_features)
        kept = (draws >= settings.dropout).astype(np.float32) / (1 - settings.dropout)
        inputs = (raw.reshape(len(batch), -1), kept, self.labels["train"][batch])
        features, scales, labels = (torch.from_numpy(each).to(self.device) for each in inputs)
        return cross_entropy(self.model(features, scales), labels, reduction="sum")

    def _draws(self, stream: str, step: int, batch: Positions, count: int) -> NDArray[np.float64]:
        """Return `[rows, count]` uniform numbers, which a row gets on whichever rank it is."""
        counters = batch[:, None] * count + np.arange(count)
        return random_uniform(key_of(self.seed, stream, step), counters)

    def _score(self, split: str, rows: slice) -> Scores:
        positions = np.arange(*rows.indices(self.rows[split]))
        return score_files(self.optimiser.average, self._read(split, positions))

    def _measure(self, split: str, scores: Scores, run: Run | None) -> Measures:
        labels = self.labels[split]
        if run:
            paths = self.splits[split]["path"].to_pylist()
            run.save_confusion(Confusion.of(self.dataset.summary.classes, paths, labels, scores))
        return measure_classes(labels, scores, self.settings.top_k).model_dump()

    def merit(self, measures: Measures) -> tuple[float, ...]:
        return measures["accuracy"] or 0, -(measures["logloss"] or 0)

    def describe(self, measures: Measures) -> str:
        return f"accuracy {measures['accuracy']:.4f}   log loss {measures['logloss']:.4f}"

    def record_graph(self, recorder: Recorder) -> None:
        raw = torch.from_numpy(self._read("train", np.arange(2)))
        recorder.graph(self.model, raw.to(self.device))

    @torch.inference_mode()
    def record_embeddings(self, recorder: Recorder, step: int) -> None:
        """Show test files as the head sees them."""
        if not recorder.run:
            return
        shown, classes = _spread_over(self.rows["test"], SHOWN_FILES), self.dataset.summary.classes
        raw = torch.from_numpy(self._read("test", shown)).to(self.device)
        seen = torch.cat([self.optimiser.average.features(r) for r in raw.split(SCORED_AT_ONCE)])
        with MediaStore(self.dataset.workspace.images) as store:
            digests = self._raw.digests[self._firsts["test"] + shown]
            thumbnails = [store.thumbnail(digest) for digest in digests]
        labels = [classes[label] for label in self.labels["test"][shown]]
        recorder.embedding("test files", seen, labels=labels, thumbnails=thumbnails, step=step)


def _spread_over(rows: int, most: int) -> Positions:
    """Rows are in order of class, so a sample must be from all over."""
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(np.int64)
