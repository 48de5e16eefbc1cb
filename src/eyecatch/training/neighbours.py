"""Fitting item kNN, which takes one pass and no gradients."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from eyecatch.data import Dataset, Split
from eyecatch.data.interactions import real_events
from eyecatch.errors import EyecatchError
from eyecatch.models.item_knn.model import ItemKnn
from eyecatch.models.item_knn.settings import ItemKnnSettings
from eyecatch.progress import progress_bar
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.metrics import with_top
from eyecatch.scoring.neighbours import Neighbours, profiles_of
from eyecatch.scoring.top import Trial, count_clicks
from eyecatch.tracking import Recorder, Run
from eyecatch.training.task import save_scores


class NeighbourTask:
    """Checks that item kNN can be fitted on a dataset, and then does so."""

    device = torch.device("cpu")

    def __init__(
        self,
        dataset: Dataset,
        model: str,
        settings: ItemKnnSettings,
        seed: int,
        exchange: Exchange,
        *,
        first_row: int = 0,
        warm: bool = False,
    ) -> None:
        self.dataset, self.settings, self.exchange = dataset, settings, exchange
        self.rows, events = dataset.summary.rows, dataset.spec.events
        users, items = dataset.featurizer.users, dataset.featurizer.items
        if exchange.ranks > 1:
            raise EyecatchError(
                f"{model} is fitted by one process, so it can't use {exchange.ranks} ranks.",
                "Leave out --ranks. It uses all cores, or as many as --threads says.",
            )
        if not users or not items:
            raise EyecatchError(
                f"{model} learns from who met which item, and {dataset.ref} doesn't say.",
                "Set user and item under [events], and add it again.",
            )
        has_ratings, self.shape = events.positive_from is not None, (users.size, items.size)
        self.rated = has_ratings and settings.feedback != "clicks"
        if settings.feedback == "ratings" and not has_ratings:
            raise EyecatchError(
                f"feedback is ratings, but {dataset.ref} has none.",
                "Leave it out, or set label and positive_from under [events].",
            )

    def start_from(self, weights: Path | None) -> None:
        """A refit needs no weights: it reads all splits again."""

    def fit(self, threads: int) -> Neighbours:
        dataset = self.dataset
        splits = Dataset.open(dataset.folder).splits if dataset.is_refit else [dataset.train]
        parts = [
            (rows["user"], rows["item"], rows["value"])
            for split in splits
            for rows in real_events(dataset, split)
        ]
        users, items, values = map(np.concatenate, zip(*parts, strict=True))
        if not len(users):
            raise EyecatchError(
                f"no training row of {dataset.ref} names its user.", "Check the user column."
            )
        profiles = profiles_of(dataset, users, items, values, self.shape, rated=self.rated)
        model = ItemKnn.fit(self.settings, profiles, rated=self.rated, threads=threads)
        clicks = np.sum([count_clicks(split) for split in splits], axis=0)
        return Neighbours(model, (clicks / clicks.sum()).astype(np.float32), dataset)

    def measure(self, scorer: Neighbours, split: Split, run: Run) -> dict[str, Any]:
        with progress_bar(f"Measuring on {split.name}", len(split)) as bar:
            scores = scorer.score(split, bar.advance)
            save_scores(run, split.name, scores)
            metrics = scorer.measure(split, scores)
            if scorer.finds:
                trial = Trial(self.dataset, split, self.settings.k)
                metrics = with_top(metrics, trial.measure(trial.places(scorer)))
        return metrics.model_dump()


def fit(
    task: NeighbourTask, settings: ItemKnnSettings, run: Run, threads: int | None
) -> dict[str, Any]:
    """Fit a claimed run, and record how that ends. One that was broken off starts again."""
    dataset = task.dataset
    with Recorder(run) as recorder:
        run.update(state="running", error=None)
        recorder.rewind(0)
        with progress_bar("Finding neighbours"):
            start = time.perf_counter()
            scorer = task.fit(threads or torch.get_num_threads())
            rate = (dataset.first_row + len(dataset.train)) / (time.perf_counter() - start)
        scorer.save(run.weights)
        result: dict[str, Any] = {"valid": None, **run.record().result, "samples_per_second": rate}
        for split in filter(len, (dataset.valid, dataset.test)):
            result[split.name] = task.measure(scorer, split, run)
        measures = {} if dataset.is_refit else result["valid"] or {}
        recorder.log({f"valid/{k}": v for k, v in measures.items() if isinstance(v, float)}, 1)
        run.update(result=result)
    return result
