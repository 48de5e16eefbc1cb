"""The task of ranking each question's candidates."""

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from eyecatch.auc import Scores
from eyecatch.hashing import key_of, random_bits
from eyecatch.media import TEXT, MediaStore
from eyecatch.media.encoders import revision_of
from eyecatch.media.loading import Checkpoint
from eyecatch.models.siamese.model import Siamese
from eyecatch.models.siamese.settings import SiameseSettings
from eyecatch.scoring.labelled_metrics import measure_matches
from eyecatch.scoring.matching import SCORED_AT_ONCE, score_pairs
from eyecatch.tracking import Recorder, Run
from eyecatch.training.standalone import Positions, StandaloneTask
from eyecatch.training.task import Measures

MATCH_LR = 0.03
# A question with no answer teaches nothing of order, so few of its rows are worth their time.
UNANSWERED_ROWS = 2
SHOWN_QUESTIONS = 500


class MatchTask(StandaloneTask[SiameseSettings, Siamese]):
    """An example is a question, with its candidates.

    Its loss is a softmax over them, which teaches their order, plus their log losses, which make a
    score a probability and are all that a question with one candidate has.
    """

    scored_at_once = SCORED_AT_ONCE

    def _build(self) -> Siamese:
        questions = self.splits["train"]["question"].to_numpy()
        self._starts = np.searchsorted(questions, np.arange(questions[-1] + 2))
        self.rows = {**self.rows, "train": len(self._starts) - 1}
        self.rates, checkpoint = {"match": MATCH_LR}, None
        if not self.settings.from_scratch:
            with MediaStore(self.dataset.workspace.images) as store:
                revision = revision_of(TEXT, self.encoders.text, store)
            checkpoint = Checkpoint(TEXT, self.encoders.text, revision)
            self.fine_tunes, self.save_encoder = True, checkpoint.save_outline
        return Siamese(self.settings, checkpoint, pretrained=True)

    def _loss(self, batch: Positions, step: int) -> Tensor:
        key = key_of(self.seed, "candidates", step)
        pairs, weights = zip(*(self._draw(question, key) for question in batch), strict=True)
        drawn = pa.concat_tables(pairs)
        logits = self.model(*self.model.inputs(*(drawn[s].to_pylist() for s in ("left", "right"))))
        labels = logits.new_tensor(drawn["label"].to_numpy())
        mean_rows = len(self.splits["train"]) / self.rows["train"]
        stands_for = logits.new_tensor(np.concatenate(weights) / mean_rows)
        loss = binary_cross_entropy_with_logits(logits, labels, stands_for, reduction="sum")
        sizes = [len(each) for each in pairs]
        for own, right in zip(logits.split(sizes), labels.split(sizes), strict=True):
            loss = loss - (own.log_softmax(0) * right).sum() / right.sum().clamp(min=1)
        return loss

    def _draw(self, question: int, key: int) -> tuple[pa.Table, NDArray[np.float64]]:
        """Return its answers and some wrong candidates, with how many rows each stands for."""
        start, end = self._starts[question : question + 2]
        labels = self.labels["train"][start:end]
        right, wrong = np.flatnonzero(labels), np.flatnonzero(labels == 0)
        most = self.settings.negatives if len(right) else UNANSWERED_ROWS
        drawn = wrong[np.argsort(random_bits(key, start + wrong))[:most]]
        weights = np.repeat([1, len(wrong) / max(len(drawn), 1)], [len(right), len(drawn)])
        return self.splits["train"][start:end].take(np.concatenate([right, drawn])), weights

    def _score(self, split: str, rows: slice) -> Scores:
        return score_pairs(self.optimiser.average, self.splits[split][rows])

    def _measure(self, split: str, scores: Scores, run: Run | None) -> Measures:
        questions = self.splits[split]["question"].to_numpy()
        return measure_matches(self.labels[split] == 1, scores, questions).model_dump()

    def merit(self, measures: Measures) -> tuple[float, ...]:
        # Where each question has one candidate, MAP is always 1, and AUC decides.
        return measures["map"] or 0, measures["auc"] or 0, -(measures["logloss"] or 0)

    def describe(self, measures: Measures) -> str:
        ranking = (
            f"MAP {measures['map']:.4f}   MRR {measures['mrr']:.4f}   " if measures["map"] else ""
        )
        area = "" if measures["auc"] is None else f"AUC {measures['auc']:.4f}   "
        return f"{ranking}{area}log loss {measures['logloss']:.4f}"

    def record_graph(self, recorder: Recorder) -> None:
        first = self.splits["train"][:2].to_pydict()
        recorder.graph(self.model, *self.model.inputs(first["left"], first["right"]))

    @torch.inference_mode()
    def record_embeddings(self, recorder: Recorder, step: int) -> None:
        if recorder.run:
            model = self.optimiser.average
            texts = self.splits["test"]["left"].unique()[:SHOWN_QUESTIONS].to_pylist()
            questions, _ = model.inputs(texts, texts[:1])
            means = model.encoder(questions).sum(1) / questions.mask.sum(1, keepdim=True)
            recorder.embedding("questions", means[questions.index], labels=texts, step=step)
