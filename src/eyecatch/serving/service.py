"""A server's state: the model that answers now, and how that changes without a pause."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock

from eyecatch.errors import EyecatchError
from eyecatch.scoring.model import Model
from eyecatch.scoring.recent import Event
from eyecatch.scoring.standalone import StandaloneModel
from eyecatch.serving.additions import Stage, add_items, embed_new, replay
from eyecatch.serving.bundle import About, Source
from eyecatch.serving.journal import Item, Journal, new_entry


@dataclass(frozen=True)
class Lineup:
    """What answers a request. It never changes, so a request sees one model from start to end."""

    stages: tuple[Stage, ...]
    """The model, and then any recall model that proposes for it."""

    @property
    def model(self) -> Model | StandaloneModel:
        return self.stages[0].model

    @property
    def about(self) -> About:
        return self.stages[0].source.about

    @property
    def task(self) -> str:
        """Models of one task answer the same requests."""
        return _task_of(self.stages[0].source)

    @property
    def recommenders(self) -> list[Model]:
        """Those of its models that know users and items."""
        return [stage.model for stage in self.stages if isinstance(stage.model, Model)]

    @property
    def context(self) -> list[str]:
        """The columns that a request must give."""
        return list({name: None for model in self.recommenders for name in model.typical_context})


class Service:
    """Additions go to the journal of the bundle that it started with, and of the one in use.

    With a `state` folder, they go only there, and the bundles may be read-only.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        find: Callable[[str], Source],
        *,
        state: Path | None = None,
        device: str = "auto",
    ) -> None:
        self._find, self._device, self._elsewhere = find, device, bool(state)
        self._journals = [Journal(state.resolve() if state else sources[0].folder)]
        # Loading takes seconds, and must not hold up events.
        self._changing, self._recording = Lock(), Lock()
        self._previous: Sequence[Source] | None = None
        if state:
            state.mkdir(parents=True, exist_ok=True)
        self.lineup: Lineup
        self._install(sources, needs=None)

    @property
    def changing(self) -> bool:
        """Whether a swap or new items are under way, which events may have to wait for."""
        return self._changing.locked()

    def close(self) -> None:
        for journal in self._journals:
            journal.close()

    def add_events(self, events: Sequence[Event]) -> None:
        """Store events, and have them join their users' histories."""
        with self._recording:
            models = self._recommenders("events")
            entries = {new_entry(): event for event in events}
            for journal in self._journals:
                journal.add_events(entries, max(model.dataset.end for model in models))
            for model in models:
                for event in events:
                    model.recent.add(event)

    def add_items(self, items: Sequence[Item]) -> None:
        """Embed, store and offer items: all of them, or on any error none."""
        with self._changing:
            models, stages = self._recommenders("items"), []
            embedders = [stage.embedder for stage in self.lineup.stages if stage.embedder]
            embed_new(items, embedders)
            for stage, model, embedder in zip(self.lineup.stages, models, embedders, strict=True):
                stages.append(replace(stage, model=add_items(model, embedder, items)))
            lineup = _warmed(Lineup(tuple(stages)))
            for journal in self._journals:
                journal.add_items(items)
            self.lineup = lineup

    def swap(self, bundle: str, recall: str | None, *, force: bool = False) -> None:
        """Answer from another bundle. Without `recall`, any present recall model stays."""
        with self._changing:
            present = [stage.source for stage in self.lineup.stages]
            self._switch(
                [self._find(bundle), *([self._find(recall)] if recall else present[1:])], force
            )

    def roll_back(self) -> None:
        """Go back to what answered before the last swap."""
        with self._changing:
            if not self._previous:
                raise EyecatchError("there has been no swap to go back on.", "Swap to a bundle.")
            self._switch(self._previous, force=True)

    def _switch(self, sources: Sequence[Source], force: bool) -> None:
        present = [stage.source for stage in self.lineup.stages]
        if _task_of(sources[0]) != _task_of(present[0]):
            raise EyecatchError(
                f"bundle: a {sources[0].about.model} model answers other requests than "
                f"{present[0].about.model} does.",
                "Serve it on its own.",
            )
        self._install(sources, needs=None if force else self.lineup.context)
        self._previous = present

    def _install(self, sources: Sequence[Source], needs: list[str] | None) -> None:
        """`needs` is all the context that requests are known to give."""
        if sources[1:] and any(_task_of(source) != "clicks" for source in sources):
            raise EyecatchError(
                "recall: only models of a click log have two stages.", "Leave it out."
            )
        first, folder = self._journals[0], sources[0].folder
        loaded = Lineup(tuple(Stage(source, source.load(self._device)) for source in sources))
        for name in () if needs is None else set(loaded.context) - set(needs):
            raise EyecatchError(
                f'bundle: its model needs the context "{name}", so requests without it would fail.',
                "Have all callers send it, and then swap with force.",
            )
        for source in sources:
            first.take_from(source.folder)
        lineup = _warmed(Lineup(tuple(stage.restored(first) for stage in loaded.stages)))
        with self._replaying(lineup.recommenders), self._following(folder):
            self.lineup = lineup

    @contextmanager
    def _replaying(self, models: list[Model]) -> Iterator[None]:
        """Give models all events, and hold off new ones only for those that came meanwhile."""
        with self._recording:
            border = self._journals[0].last_event()
        # A reader of its own leaves the journal free for writers.
        with Journal(self._journals[0].path.parent) as reader:
            for model in models:
                replay(reader.events(until=border), model.dataset, model.recent)
            with self._recording:
                for model in models:
                    replay(reader.events(since=border), model.dataset, model.recent)
                yield

    @contextmanager
    def _following(self, folder: Path) -> Iterator[None]:
        """Keep a second journal in the bundle that is about to answer."""
        first, *others = self._journals
        following = [] if self._elsewhere or folder == first.path.parent else [Journal(folder)]
        for journal in following:
            journal.take_from(first.path.parent)
        self._journals = [first, *following]
        yield
        for journal in others:
            journal.close()

    def _recommenders(self, what: str) -> list[Model]:
        models = self.lineup.recommenders
        featurizers = [model.dataset.featurizer for model in models]
        if not models or not all(f.items and (f.users or what == "items") for f in featurizers):
            raise EyecatchError(f"{what}: this model has no use for new ones.", "Leave them out.")
        return models


def _task_of(source: Source) -> str:
    if not source.dataset:
        return source.about.model
    return "clicks" if source.dataset.featurizer.items else "table"


def _warmed(lineup: Lineup) -> Lineup:
    """Build what a model builds on its first question, so that no request waits for it."""
    for model in lineup.recommenders:
        if model.dataset.featurizer.items:
            model.score_items("", [""])
    return lineup
