"""The kinds of model, and what trains and loads each. Import strings keep torch out of here."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from eyecatch.models import kind_of

NO_NEWER_ROWS = "learns from examples that have no times, so there are no newer ones to go on with"


@dataclass(frozen=True)
class Kind:
    """What all models of one kind share."""

    data: str
    """The table of a spec that they learn from."""
    task_name: str
    load_name: str
    fit_name: str = "training.loop:fit"
    no_warm_start: str = ""
    """Why they can't go on from another run, if so."""

    @staticmethod
    def of(model: str) -> "Kind":
        return KINDS[kind_of(model)]

    @property
    def task(self) -> Callable[..., Any]:
        """Takes the dataset, model, settings, seed and exchange, and `first_row=` and `warm=`."""
        return _resolve(self.task_name)

    @property
    def fit(self) -> Callable[..., dict[str, Any]]:
        """Takes that task, the settings, the run and the threads, and returns the result."""
        return _resolve(self.fit_name)

    @property
    def load(self) -> Callable[..., Any]:
        """Takes a run, its workspace and a device, and returns the model to use."""
        return _resolve(self.load_name)


KINDS = {
    "ranker": Kind("events", "training.clicks:ClickTask", "scoring.model:Model.load"),
    "retriever": Kind("events", "training.recall:RecallTask", "scoring.model:Model.load"),
    "neighbours": Kind(
        "events",
        "training.neighbours:NeighbourTask",
        "scoring.model:Model.load",
        fit_name="training.neighbours:fit",
        no_warm_start="is fitted in one go, so it has no use for earlier weights",
    ),
    "matcher": Kind(
        "pairs",
        "training.matching:MatchTask",
        "scoring.matching:Matcher.load",
        no_warm_start=NO_NEWER_ROWS,
    ),
    "classifier": Kind(
        "classes",
        "training.classifying:ClassTask",
        "scoring.classifying:FileClassifier.load",
        no_warm_start=NO_NEWER_ROWS,
    ),
}


def _resolve(name: str) -> Callable[..., Any]:
    found: Callable[..., Any] = resolve_name(f"eyecatch.{name}")
    return found
