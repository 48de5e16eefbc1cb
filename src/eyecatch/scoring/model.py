"""A trained model, used on rows in the user's own ids."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.auc import Scores
from eyecatch.data import Coverage, Dataset, Split
from eyecatch.data.preparing.new_rows import NewRows, stored_cells
from eyecatch.data.reading import Source
from eyecatch.errors import EyecatchError
from eyecatch.hardware import choose_device
from eyecatch.models import kind_of, parse_settings
from eyecatch.models.item_knn.settings import ItemKnnSettings
from eyecatch.progress import notify, progress_bar
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.base import Chosen, EventScorer
from eyecatch.scoring.evaluation import Evaluation, slice_rows
from eyecatch.scoring.importance import Importance, measure_importance
from eyecatch.scoring.lookup import NO_IDS, Lookup
from eyecatch.scoring.metrics import OrderMetrics, with_top
from eyecatch.scoring.origin import dataset_of
from eyecatch.scoring.output import Written, check_output, with_scores, write_rows
from eyecatch.scoring.recent import Recent
from eyecatch.scoring.recommender import DEFAULT_K, Recommender, check_k
from eyecatch.scoring.retriever import Retriever
from eyecatch.scoring.scorer import Scorer, build_model
from eyecatch.scoring.top import Trial
from eyecatch.settings import Settings
from eyecatch.tracking import Run, RunRecord
from eyecatch.workspace import Workspace


@dataclass(frozen=True, repr=False)
class Model(Recommender):
    """A run's best weights, with the dataset that gives ids their meaning and users their pasts.

    Where a method takes `rows`, it takes a path, or a pandas, Polars or Arrow table.
    """

    scratch: Callable[[], AbstractContextManager[Path | str]] = TemporaryDirectory
    """Lends a folder for the rows being scored."""

    @classmethod
    def load(cls, run: Run, workspace: Workspace, device: str = "auto") -> "Model":
        record = run.trained()
        model = cls.open(record, dataset_of(record, workspace), run.weights, device)
        return replace(model, scratch=workspace.scratch)

    @classmethod
    def open(cls, record: RunRecord, dataset: Dataset, weights: Path, device: str) -> "Model":
        """Load weights from anywhere, for the dataset that they were trained on."""
        name = record.built_in()[0]
        settings = parse_settings(name, record.settings)
        scorer = load_scorer(name, settings, dataset, weights, device)
        recent = Recent(dataset.spec.events)
        return cls(record.name, dataset, scorer, recent, getattr(settings, "k", DEFAULT_K))

    def __repr__(self) -> str:
        return f"Model(run={self.run!r}, dataset={self.dataset.ref!r})"

    def score(self, rows: Source) -> Scores:
        """Return each row's score: for a ranker, its chance of a click. Labels are never read."""
        with self._read(rows) as new:
            return self._score(new.split)

    def predict(self, rows: Source, *, column: str = "score") -> pa.Table:
        """Return the rows, in order, with their scores in one more column."""
        with self._read(rows) as new:
            return with_scores(new.original(), self._score(new.split), column).read_all()

    def predict_to(
        self, rows: Source, out: str | os.PathLike[str], *, column: str = "score"
    ) -> Written:
        """Stream what `predict` returns into a CSV, TSV or Parquet file."""
        check_output(Path(out), rows)
        with self._read(rows) as new:
            write_rows(with_scores(new.original(), self._score(new.split), column), Path(out))
            _note_untimed(new)
            return Written(path=Path(out), rows=len(new.split), coverage=new.coverage)

    def evaluate(
        self, rows: Source | None = None, *, by: str | None = None, k: int | None = None
    ) -> Evaluation:
        """Measure the model on labelled rows, overall and for each value of the column `by`.

        Without `rows`, it is measured on the test split. With `k`, and always for a recall model,
        each click's item is also looked for among the best `k` of the whole catalogue.
        """
        k = check_k(k) if k is not None else self.k if self.scorer.finds else None
        if rows is None:
            test = self._test_split()
            kept = by and stored_cells(self.dataset, test, by)
            coverage = self.dataset.summary.splits["test"].coverage
            return self._evaluate(test, None, by, kept, k, coverage)
        with self._read(rows, labelled=True, keep=by) as new:
            _note_untimed(new)
            self._note_trained_on(new)
            return self._evaluate(new.split, new.users, by, new.kept, k, new.coverage)

    def importance(self) -> Importance:
        """Say how far the test metric falls when each feature or modality is shuffled."""
        return measure_importance(self.run, self.dataset, self.scorer, self._test_split(), self.k)

    def _test_split(self) -> Split:
        if not len(self.dataset.test):
            raise EyecatchError(
                f'"{self.run}" is a bundle or a refit, so it has no test split.',
                "Use the run that it was made from, or evaluate it on a file of later events.",
            )
        return self.dataset.test

    def _evaluate(
        self,
        split: Split,
        users: NDArray[np.integer] | None,
        by: str | None,
        kept: pa.Array | None,
        k: int | None,
        coverage: dict[str, Coverage],
    ) -> Evaluation:
        trial = None if k is None else Trial(self.dataset, split, k)
        scores = self._score(split)
        with progress_bar("Ranking the catalogue", len(trial.targets) if trial else 0) as bar:
            places = trial.places(self.scorer, bar.advance) if trial else NO_IDS

        def measure(chosen: Chosen) -> OrderMetrics:
            metrics = self.scorer.measure(split, scores, chosen, users)
            return with_top(metrics, trial.measure(places, chosen)) if trial else metrics

        slices = slice_rows(kept, by, self.dataset.spec.separator_of(by)) if by else {}
        return Evaluation(
            run=self.run,
            overall=measure(slice(None)),
            by=by,
            slices={value: measure(chosen) for value, chosen in slices.items()},
            coverage=coverage,
            training_coverage=self.dataset.summary.splits["train"].coverage,
        )

    @contextmanager
    def _read(
        self, rows: Source, *, labelled: bool = False, keep: str | None = None
    ) -> Iterator[NewRows]:
        with (
            self.scratch() as scratch,
            self.dataset.read(rows, labelled=labelled, keep=keep, scratch=Path(scratch)) as new,
        ):
            yield new

    def _note_trained_on(self, new: NewRows) -> None:
        if not self.dataset.is_refit:
            return
        if seen := int((new.split.rows["time"] <= self.dataset.end).sum()):
            notify(
                f"note: {seen:,} rows are from the time that this refit trained on, held-out rows "
                "included, so these metrics are too hopeful. Evaluate it on later events."
            )

    def _score(self, split: Split) -> Scores:
        with progress_bar("Scoring", len(split)) as bar:
            return self.scorer.score(split, bar.advance)


def load_scorer(
    name: str, settings: Settings, dataset: Dataset, weights: Path, device: str
) -> EventScorer:
    """Load the model `name` from its stored weights."""
    if isinstance(settings, ItemKnnSettings):
        # Imported here because only this model needs SciPy.
        from eyecatch.scoring.neighbours import Neighbours

        return Neighbours.load(weights, settings, dataset)
    model = build_model(name, settings, dataset)
    lookup = Lookup(dataset.featurizer, model, choose_device(device))
    kind = Retriever if kind_of(name) == "retriever" else Scorer
    return kind.load(weights, model, lookup, Exchange())


def _note_untimed(new: NewRows) -> None:
    if untimed := new.untimed:
        notify(
            f"note: {untimed:,} rows have no time, so they get their users' latest histories. "
            "That suits rows from after the dataset's end. Its own rows would see their own clicks."
        )
