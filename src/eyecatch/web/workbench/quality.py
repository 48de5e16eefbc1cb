"""How a built-in run did on a held-out split, from the scores that it kept."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from eyecatch.auc import Scores
from eyecatch.data import Dataset, LabelledDataset
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError
from eyecatch.models import kind_of
from eyecatch.scoring.diagnostics import Diagnosis, diagnose
from eyecatch.tracking import Run
from eyecatch.tracking.confusions import Confusion
from eyecatch.web.workbench import gallery
from eyecatch.web.workbench.caching import cached_by_file
from eyecatch.workspace import Workspace

HeldOut = Literal["valid", "test"]
MOST_CLASSES = 40


class Quality(BaseModel):
    """A classifier has the last two, and any other model the first."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    parts: dict[str, Diagnosis] = {}
    """`all` rows, and those of `warm` and of `cold` items."""
    confusion: Confusion | None = None
    """Among the 40 classes with the most mistakes."""
    mistakes: list[gallery.Card] = []


def quality(run: Run, split: HeldOut, home: Workspace) -> Quality:
    record = run.record()
    record.built_in()
    if record.refit:
        raise EyecatchError(
            "a refit has trained on its held-out rows, so it can't be measured on them.",
            f'Look at "{record.warm_start}", which it was made from.',
        )
    if not run.scores(split).exists():
        raise EyecatchError(
            f'the run "{record.name}" has no {split} scores to look at.',
            "They come with its first validation, and those of test when it is done.",
        )
    return _quality(run.scores(split), run, split, home)


@cached_by_file(16)
def _quality(path: Path, run: Run, split: HeldOut, home: Workspace) -> Quality:
    model, name, _ = run.record().built_in()
    dataset, scores = gallery.open_dataset(name, home), np.load(path)
    if isinstance(dataset, Dataset):
        rows, items = getattr(dataset, split).rows, dataset.featurizer.items
        cold = items.rows[rows["item"]] == UNKNOWN if items else None
        rate = dataset.featurizer.negative_rate if kind_of(model) == "ranker" else None
        return Quality(parts=diagnose(np.asarray(rows["label"] == 1), scores, cold, rate))
    if dataset.spec.pairs:
        return Quality(
            parts=diagnose(dataset.rows(split)["label"].to_numpy() == 1, scores, None, 1)
        )
    return _of_classes(dataset, split, scores)


def _of_classes(dataset: LabelledDataset, split: str, scores: Scores) -> Quality:
    paths, digests, labels = dataset.rows(split).to_pydict().values()
    found = Confusion.of(dataset.summary.classes, paths, np.array(labels), scores)
    digest_of, matrix = dict(zip(paths, digests, strict=True)), np.array(found.matrix)
    mistakes = [
        gallery.file_card(dataset, m.path, digest_of[m.path], f"{m.label} → {m.prediction}")
        for m in found.mistakes
    ]
    for card, mistake in zip(mistakes, found.mistakes, strict=True):
        card.note = f"{mistake.score:.0%} sure"
    wrong = matrix.sum(0) + matrix.sum(1) - 2 * matrix.diagonal()
    kept = np.sort(np.argsort(-wrong, kind="stable")[:MOST_CLASSES])
    found.classes, found.matrix = [found.classes[n] for n in kept], matrix[kept][:, kept].tolist()
    return Quality(confusion=found, mistakes=mistakes)
