"""Putting questions to a run's model. Of the workbench, only this loads torch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4
from zipfile import ZipFile

import numpy as np
import torch

from eyecatch import tracking
from eyecatch.api.bundles import export
from eyecatch.data import Dataset
from eyecatch.data.split import LATEST
from eyecatch.errors import EyecatchError
from eyecatch.media import IMAGE
from eyecatch.scoring.classifying import FileClassifier
from eyecatch.scoring.context import Context
from eyecatch.scoring.labelled_metrics import likeliest
from eyecatch.scoring.matching import Matcher
from eyecatch.scoring.model import Model
from eyecatch.serving.additions import Stage, add_items, embed_new
from eyecatch.serving.bundle import Source
from eyecatch.serving.embedding import Embedder
from eyecatch.serving.journal import Item
from eyecatch.tracking import Run
from eyecatch.web.workbench.caching import cached_by_file
from eyecatch.web.workbench.gallery import Card, cards_of, item_cards
from eyecatch.workspace import Workspace

REASONS, GUESSES = 3, 5
AUDIENCE, AUDIENCE_HISTORY = 8, 8
Kind = TypeVar("Kind")
Answer = dict[str, Any]

# One question at a time, on one thread, leaves the machine to training.
_asking = Lock()
torch.set_num_threads(1)


def recommendations(name: str, home: Workspace, user: str, k: int, context: Context) -> Answer:
    with _model(name, home, Model) as (model, _):
        found = model.recommend(user, k=k, context=context)
        cards = cards_of(model.dataset, [each.id for each in found.items])
        return {
            "history": _history(model.dataset, user, model.dataset.spec.events.history_length),
            "items": [
                dict(c) | {"score": s.score} for c, s in zip(cards, found.items, strict=True)
            ],
            "unknown": found.unknown,
            "assumed": found.assumed,
        }


def reasons(name: str, home: Workspace, user: str, item: str, context: Context) -> list[Answer]:
    """Return the past items without which the score would fall most."""
    with _model(name, home, Model) as (model, _):
        found = model.explain(user, item, k=10_000, context=context).reasons
        best = sorted((r for r in found if r.effect > 0), key=lambda r: -r.effect)[:REASONS]
        cards = cards_of(model.dataset, [each.id for each in best])
        return [dict(card) | dict(reason) for card, reason in zip(cards, best, strict=True)]


def audience(name: str, home: Workspace, photo: bytes) -> list[Answer]:
    """Return who would click a new item that has this photo and nothing else. Nothing is stored."""
    with _model(name, home, Model) as (model, stage):
        if not stage.embedder or IMAGE not in stage.embedder.modalities:
            raise EyecatchError(f'"{name}" sees no photos.', "Use a run of dicm or two-tower.")
        item = Item(f"photo-{uuid4().hex[:8]}", contents={IMAGE.name: photo})
        embed_new([item], [stage.embedder])
        return [
            dict(user) | {"history": _history(model.dataset, user.id, AUDIENCE_HISTORY)}
            for user in add_items(model, stage.embedder, [item]).audience(item.id, k=AUDIENCE)
        ]


def row_score(name: str, home: Workspace, user: str | None, context: Context) -> Answer:
    with _model(name, home, Model) as (model, _):
        found = model.score_row(user, context)
        return {"score": found.scores[0], "unknown": found.unknown}


def classes(name: str, home: Workspace, content: bytes) -> list[Answer]:
    with _model(name, home, FileClassifier) as (model, _):
        scores = model.score_contents([content])
        return [
            {"id": model.classes[n], "score": scores[0, n]} for n in likeliest(scores, GUESSES)[0]
        ]


def matches(name: str, home: Workspace, left: str, rights: list[str]) -> list[float]:
    with _model(name, home, Matcher) as (model, _):
        return list(model.score_texts(left, rights).tolist())


def zipped_bundle(name: str, home: Workspace) -> Iterator[bytes]:
    """Export now, so that a mistake is an error and not a broken download, and then stream."""
    with home.scratch() as scratch, ExitStack() as opened:
        export(name, bundle := scratch / "bundle", workspace=home.root)
        with ZipFile(file := opened.enter_context(TemporaryFile(dir=scratch)), "w") as archive:
            for path in sorted(bundle.rglob("*")):
                archive.write(path, path.relative_to(scratch))
        opened.pop_all()

    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, 1 << 20), b"")

    return pieces()


def _history(dataset: Dataset, user: str, longest: int) -> list[Card]:
    """Newest first."""
    if not (users := dataset.featurizer.users):
        return []
    histories = dataset.train.histories
    stretch = histories.cut(users.ids.find([user]).astype(np.int32), np.array([LATEST]), longest)
    return item_cards(dataset, histories.gather(*stretch)[0][::-1])


@contextmanager
def _model(name: str, home: Workspace, kind: type[Kind]) -> Iterator[tuple[Kind, Stage]]:
    record = (run := tracking.open_run(name, home)).trained()
    with _asking:
        if not isinstance(model := (stage := _loaded(run.weights, home)).model, kind):
            raise EyecatchError(f'"{name}" is a {record.model} model, which can\'t answer that.')
        yield model, stage


@cached_by_file(2)
def _loaded(weights: Path, home: Workspace) -> Stage:
    """On the CPU, since the GPUs are the queue's to hand out."""
    model = (source := Source.of_run(Run(weights.parent), home)).load("cpu")
    return Stage(source, model, Embedder(source, model) if isinstance(model, Model) else None)
