"""A trained model, used on rows in the user's own ids."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from eyecatch.auc import Scores
from eyecatch.data import Dataset
from eyecatch.data.preparing.new_rows import NewRows
from eyecatch.data.reading import Source
from eyecatch.hardware import choose_device
from eyecatch.models import parse_settings
from eyecatch.progress import notify, progress_bar
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.evaluation import Evaluation, slice_rows
from eyecatch.scoring.lookup import Lookup
from eyecatch.scoring.origin import dataset_of
from eyecatch.scoring.output import Written, check_output, with_scores, write_rows
from eyecatch.scoring.scorer import Scorer, build_model
from eyecatch.tracking import Run
from eyecatch.workspace import Workspace


@dataclass(frozen=True, repr=False)
class Model:
    """A run's best weights, with the dataset that gives ids their meaning and users their pasts.

    Where a method takes `rows`, it takes a path, or a pandas, Polars or Arrow table.
    """

    run: str
    dataset: Dataset
    scorer: Scorer
    workspace: Workspace

    @classmethod
    def load(cls, run: Run, workspace: Workspace, device: str = "auto") -> "Model":
        record = run.trained()
        dataset = dataset_of(record, workspace)
        kind, _, _ = record.built_in()
        model = build_model(kind, parse_settings(kind, record.settings), dataset)
        lookup = Lookup(dataset.featurizer, model, choose_device(device))
        scorer = Scorer.load(run.weights, model, lookup, Exchange())
        return cls(record.name, dataset, scorer, workspace)

    def __repr__(self) -> str:
        return f"Model(run={self.run!r}, dataset={self.dataset.ref!r})"

    def score(self, rows: Source) -> Scores:
        """Return each row's probability of a click. Labels are never read."""
        with self._read(rows) as new:
            return self._score(new)

    def predict(self, rows: Source, *, column: str = "score") -> pa.Table:
        """Return the rows, in order, with their scores in one more column."""
        with self._read(rows) as new:
            return with_scores(new.original(), self._score(new), column).read_all()

    def predict_to(
        self, rows: Source, out: str | os.PathLike[str], *, column: str = "score"
    ) -> Written:
        """Stream what `predict` returns into a CSV, TSV or Parquet file."""
        check_output(Path(out), rows)
        with self._read(rows) as new:
            write_rows(with_scores(new.original(), self._score(new), column), Path(out))
            _note_untimed(new)
            return Written(path=Path(out), rows=len(new.split), coverage=new.coverage)

    def evaluate(self, rows: Source, *, by: str | None = None) -> Evaluation:
        """Measure the model on labelled rows, overall and for each value of the column `by`."""
        with self._read(rows, labelled=True, keep=by) as new:
            _note_untimed(new)
            self._note_trained_on(new)
            scores, measure = self._score(new), self.scorer.measure
            slices = {} if new.kept is None else slice_rows(new.kept, by or "")
            return Evaluation(
                run=self.run,
                overall=measure(new.split, scores, slice(None), new.users),
                by=by,
                slices={
                    value: measure(new.split, scores, chosen, new.users)
                    for value, chosen in slices.items()
                },
                coverage=new.coverage,
                training_coverage=self.dataset.summary.splits["train"].coverage,
            )

    @contextmanager
    def _read(
        self, rows: Source, *, labelled: bool = False, keep: str | None = None
    ) -> Iterator[NewRows]:
        with (
            self.workspace.scratch() as scratch,
            self.dataset.read(rows, labelled=labelled, keep=keep, scratch=scratch) as new,
        ):
            yield new

    def _note_trained_on(self, new: NewRows) -> None:
        if len(self.dataset.test):
            return
        if seen := int((new.split.rows["time"] <= self.dataset.end).sum()):
            notify(
                f"note: {seen:,} rows are from the time that this refit trained on, held-out rows "
                "included, so these metrics are too hopeful. Evaluate it on later events."
            )

    def _score(self, new: NewRows) -> Scores:
        with progress_bar("Scoring", len(new.split)) as bar:
            return self.scorer.score(new.split, bar.advance)


def _note_untimed(new: NewRows) -> None:
    if untimed := new.untimed:
        notify(
            f"note: {untimed:,} rows have no time, so they get their users' latest histories. "
            "That suits rows from after the dataset's end. Its own rows would see their own clicks."
        )
