"""Giving a model the items and events that came after its training."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eyecatch.data import Dataset
from eyecatch.data.growing import with_content, with_events, with_items
from eyecatch.data.preparing.media import DIGESTS
from eyecatch.data.raw_features import as_stored
from eyecatch.data.storage import open_rows
from eyecatch.errors import EyecatchError, suggest
from eyecatch.formatting import printable
from eyecatch.media import MODALITIES
from eyecatch.media.encoders import BUILT_IN_ENCODERS
from eyecatch.progress import notify
from eyecatch.scoring.base import Content
from eyecatch.scoring.model import Model
from eyecatch.scoring.recent import Event, Recent
from eyecatch.scoring.standalone import StandaloneModel
from eyecatch.scoring.top import catalogue_of
from eyecatch.serving.bundle import Source
from eyecatch.serving.embedding import Embedder, decode_all
from eyecatch.serving.journal import Item, Journal


def check_items(items: Sequence[Item], datasets: Sequence[Dataset]) -> None:
    """Refuse what none of the datasets has a place for, which is likely a slip."""
    columns = [name for dataset in datasets for name in dataset.item_table.column_names]
    modalities = {name for dataset in datasets for name in dataset.raw_features}
    for item in items:
        for name in item.attributes.keys() - columns:
            raise EyecatchError(
                f'attributes: the items have no column "{name}".',
                suggest(name, columns) or "The dataset has no item table, so leave them out.",
            )
        for name in item.modalities - modalities:
            raise EyecatchError(
                f"{name}: the dataset's items have no {MODALITIES[name].noun}s.", "Leave it out."
            )


def add_items(model: Model, embedder: Embedder, items: Sequence[Item]) -> Model:
    """Return a model that also has these embedded items. Of several with one id, the last wins."""
    if not items:
        return model
    attributes: dict[str, dict[str, object]] = {}
    for item in items:
        attributes.setdefault(item.id, {}).update(item.attributes)
    dataset, raw = with_items(model.dataset, attributes), dict[str, Content]()
    for modality in embedder.modalities:
        key = embedder.key(modality)
        if found := {item.id: item.features[key] for item in items if key in item.features}:
            features = np.stack([np.frombuffer(each, np.float32) for each in found.values()])
            scaled = as_stored(features, dataset.folder / modality.key)
            raw[modality.name] = catalogue_of(dataset).ids.find(found), scaled
    dataset = with_content(dataset, {name: indices for name, (indices, _) in raw.items()})
    return replace(model, dataset=dataset, scorer=model.scorer.grown(dataset, raw))


def embed_new(items: Sequence[Item], embedders: Sequence[Embedder]) -> None:
    """Embed items as they come, and note what the stored datasets have in their place."""
    dataset = max((each.stored for each in embedders), key=lambda each: each.end)
    check_items(items, [each.stored for each in embedders])
    for embedder in embedders:
        for modality in embedder.modalities:
            embedder.embed(items, modality)
    # A later model may read what these don't, and by then nobody is there to mend it.
    for modality in {*MODALITIES.values()}.difference(*(each.modalities for each in embedders)):
        given = [
            (item, item.contents[modality.name]) for item in items if modality.name in item.contents
        ]
        decode_all(BUILT_IN_ENCODERS[modality], modality, given)
    for item in items:
        item.after, item.replaced = dataset.end, _stored_facts(dataset, item)


def _stored_facts(dataset: Dataset, item: Item) -> dict[str, object]:
    """Return what a dataset has for each of an item's attributes, and a mark of each content."""
    [index] = catalogue_of(dataset).ids.find([item.id])
    table, facts = dataset.item_table, dict[str, object]()
    for name in item.attributes.keys() & table.column_names:
        facts[name] = table[name][int(index)].as_py()
    for name in item.modalities & dataset.raw_features.keys():
        if dataset.raw_features[name].present[index]:
            path = dataset.folder / MODALITIES[name].key / DIGESTS
            facts[f"({name})"] = open_rows(path)[index].decode() if path.exists() else "a vector"
    return facts


def missed_items(dataset: Dataset, items: Sequence[Item]) -> list[Item]:
    """Strip a journal's items of what a later entry replaces, or a later dataset has changed."""
    missed, replaced = [], defaultdict[str, set[str]](set)
    for item in reversed(items):
        now = _stored_facts(dataset, item) if dataset.end > item.after else {}
        changed = {k for k, value in now.items() if value not in (None, item.replaced.get(k))}
        attributes = {name: each for name, each in item.attributes.items() if name not in changed}
        outdated = replaced[item.id] | {name for name in item.modalities if f"({name})" in changed}
        missed.append(replace(item.without(outdated), attributes=attributes))
        replaced[item.id] |= item.modalities
    return missed[::-1]


def replay(events: Iterable[tuple[Event, int]], dataset: Dataset, recent: Recent) -> None:
    """Add a journal's events to `recent`, but for those that a later dataset has by now."""
    users, items = dataset.featurizer.users, dataset.featurizer.items
    if not users or not items:
        return
    for event, after in events:
        if dataset.end > after:
            [user], [item] = users.ids.find([event.user]), items.ids.find([event.item])
            past, value = dataset.interactions, recent.value_of(event)
            # Interactions have no times in a given training split, and histories only clicks.
            if len(dataset.train.histories.find(user, item, after)):
                continue
            stored = past.values[past.events.find(user, item, after)]
            if (stored >= recent.click_value).any() or (len(stored) and value < recent.click_value):
                continue
        recent.add(event)


def with_stored_events(model: Model) -> Model:
    """Move a model's recent events into its histories, for scoring whole tables."""
    pasts = {user: model.recent.of(user) for user in model.recent.users()}
    clicks = [(user, item) for user, (items, _) in pasts.items() for item in items]
    met = [(user, *each) for user, (_, values) in pasts.items() for each in values.items()]
    if not met:
        return model
    dataset = with_events(model.dataset, clicks, met)
    recent = Recent(dataset.spec.events)
    return replace(model, dataset=dataset, scorer=model.scorer.grown(dataset, {}), recent=recent)


@dataclass(frozen=True)
class Stage:
    """One model, with the items that have been added to it."""

    source: Source
    model: Model | StandaloneModel
    embedder: Embedder | None = None
    warnings: tuple[str, ...] = ()

    def restored(self, journal: Journal) -> "Stage":
        """Give a freshly loaded model all the items of a journal. Its events are for `replay`."""
        if not isinstance(self.model, Model) or not self.model.dataset.featurizer.items:
            return self
        embedder, warnings = Embedder(self.source, self.model), []
        items = missed_items(embedder.stored, journal.items())
        for modality in embedder.modalities:
            try:
                if gained := embedder.embed(items, modality, journal):
                    journal.add_items(gained)
            except EyecatchError as error:
                # Nothing is lost, and refusing would leave a bundle that can never be loaded.
                items = [item.without({modality.name}) for item in items]
                cause = str(error).partition("\n")[0]
                warnings.append(f"Added items go without their {modality.noun}s: {cause}")
                notify(f"warning: {printable(warnings[-1])}")
        return Stage(self.source, add_items(self.model, embedder, items), embedder, tuple(warnings))
