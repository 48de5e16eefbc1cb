"""A trained `siamese`, used on pairs of texts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from duckdb import DuckDBPyConnection

from eyecatch.auc import Scores
from eyecatch.data.labelled import PairsSpec
from eyecatch.data.labelled.pairs import read_pairs
from eyecatch.data.reading import Source, original_rows, trim
from eyecatch.errors import EyecatchError
from eyecatch.media import TEXT
from eyecatch.media.loading import Checkpoint
from eyecatch.models.siamese.model import Siamese
from eyecatch.models.siamese.settings import SiameseSettings
from eyecatch.progress import progress_bar
from eyecatch.scoring.labelled_metrics import measure_matches
from eyecatch.scoring.output import with_scores
from eyecatch.scoring.standalone import LabelledEvaluation, StandaloneModel, scratch_database

SCORED_AT_ONCE = 256


@torch.inference_mode()
def score_pairs(model: Siamese, pairs: pa.Table | pa.RecordBatch) -> Scores:
    """Return the probability that each row's `left` and `right` match."""
    logits = model(*model.inputs(pairs["left"].to_pylist(), pairs["right"].to_pylist()))
    scores: Scores = logits.double().sigmoid().cpu().numpy()
    return scores


class Matcher(StandaloneModel):
    """Scores pairs of texts. `rows` is a path, or a pandas, Polars or Arrow table."""

    network: Siamese

    def score(self, rows: Source) -> Scores:
        """Return each row's probability of a match. Labels are never read."""
        with scratch_database() as db:
            return self._score(self._read(db, rows))

    def score_texts(self, left: str, rights: Sequence[str]) -> Scores:
        """Return the probability that each of `rights` matches one text."""
        pairs = pa.table({"left": [trim(left)] * len(rights), "right": [*map(trim, rights)]})
        return np.concatenate(
            [score_pairs(self.network, b) for b in pairs.to_batches(SCORED_AT_ONCE)]
        )

    def evaluate(
        self, rows: Source | None = None, *, by: str | None = None, k: int | None = None
    ) -> LabelledEvaluation:
        """Measure the model on labelled pairs, by default its test split, and by a column."""
        if k is not None:
            raise EyecatchError("MAP and MRR are over all candidates, not a top K.", "Leave out k.")
        if rows is None:
            pairs = self._dataset().rows("test")
        else:
            with scratch_database() as db:
                pairs = self._read(db, rows, labelled=True, keep=by)
        labels, scores = pairs["label"].to_numpy() == 1, self._score(pairs)
        questions = pairs["left"].dictionary_encode().combine_chunks().indices.to_numpy()
        if (
            "kept" in pairs.column_names
            and len(pairs.group_by(["left", "kept"]).aggregate([])) > questions.max() + 1
        ):
            raise EyecatchError(
                f'"{by}" differs among a question\'s candidates, which are ranked together.',
                "Slice by a column that describes the question.",
            )
        return self._evaluation(
            lambda chosen: measure_matches(labels[chosen], scores[chosen], questions[chosen]),
            by,
            pairs["kept"].combine_chunks() if "kept" in pairs.column_names else None,
        )

    @property
    def _spec(self) -> PairsSpec:
        assert self.record.spec.pairs
        return self.record.spec.pairs

    def _build(self, encoder: Path) -> None:
        settings = SiameseSettings.model_validate(self.record.settings)
        checkpoint = None if settings.from_scratch else Checkpoint(TEXT, str(encoder), None)
        self.network = Siamese(settings, checkpoint, pretrained=False)

    def _predict(
        self, db: DuckDBPyConnection, rows: Source, column: str
    ) -> tuple[pa.RecordBatchReader, int]:
        scores = self._score(self._read(db, rows))
        original = original_rows(db, rows, self._spec.for_other_files())
        return with_scores(original, scores, column), len(scores)

    def _read(
        self, db: DuckDBPyConnection, rows: Source, labelled: bool = False, keep: str | None = None
    ) -> pa.Table:
        layout = self._spec.for_other_files()
        return read_pairs(
            db, rows, self._spec, layout, labelled=labelled, keep=keep
        ).to_arrow_table()

    def _score(self, pairs: pa.Table) -> Scores:
        parts = []
        with progress_bar("Scoring", len(pairs)) as bar:
            for batch in filter(len, pairs.to_batches(SCORED_AT_ONCE)):
                parts.append(score_pairs(self.network, batch))
                bar.advance(len(batch))
        return np.concatenate(parts)
