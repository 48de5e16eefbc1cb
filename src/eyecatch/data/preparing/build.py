"""The steps from files to a version's folder, cheap checks first and encoding last.

A first version takes the same steps as an appended one, with nothing before it.
"""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import numpy as np

from eyecatch.data.dataset import RECORD, open_splits
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.fingerprints import fingerprint
from eyecatch.data.histories import Histories
from eyecatch.data.preparing.catalogues import (
    find_described,
    fit_tables,
    list_event_ids,
    refuse_no_match,
    write_ids,
)
from eyecatch.data.preparing.cautions import about_newcomers, find_warnings
from eyecatch.data.preparing.events import LoadedEvents, drop_events, load_events
from eyecatch.data.preparing.features import fit_columns
from eyecatch.data.preparing.given_histories import list_history_ids
from eyecatch.data.preparing.histories import write_histories
from eyecatch.data.preparing.id_tables import Training
from eyecatch.data.preparing.inputs import Inputs
from eyecatch.data.preparing.leaks import check_features
from eyecatch.data.preparing.media import ItemMedia, locate_media, write_media
from eyecatch.data.preparing.negatives import sampler_for_events
from eyecatch.data.preparing.queries import Database
from eyecatch.data.preparing.repeats import is_repeat
from eyecatch.data.preparing.rows import RowMaker, encode_events, time_order, write_requests
from eyecatch.data.preparing.side_tables import load_side_table, write_side_table
from eyecatch.data.preparing.splitting import TRAIN, split_events
from eyecatch.data.preparing.tally import Tally, summarise_split
from eyecatch.data.preparing.zeros import (
    refuse_lost_zeros,
    refuse_lost_zeros_among,
    refuse_lost_zeros_since,
)
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.reading import connect
from eyecatch.data.split import SPLITS, Split
from eyecatch.data.storage import Rows, chunks, write_rows
from eyecatch.data.summary import Match, Summary
from eyecatch.errors import EyecatchError
from eyecatch.progress import progress_bar
from eyecatch.workspace import Workspace, write_record


class AlreadyStoredError(Exception):
    """The earlier version has every one of the events. The text names their files."""


def build_dataset(inputs: Inputs, folder: Path, scratch: Path, workspace: Workspace) -> Summary:
    """Write a whole version into the new `folder`, using `scratch` for what is only passing."""
    spec, events, earlier = inputs.spec, inputs.spec.events, inputs.earlier
    warnings: list[str] = []
    folder.mkdir()
    featurizer = Featurizer.create(folder / "featurizer", events)
    with connect(scratch) as db, progress_bar("Reading the events") as bar:
        loaded = load_events(db, inputs)
        if earlier and (not loaded.rows or is_repeat(db, earlier, loaded, scratch)):
            raise AlreadyStoredError(loaded.name)
        steps = split_events(db, inputs, loaded, scratch, warnings)
        bar.describe("Numbering users and items")
        located = _number_ids(db, inputs, featurizer, folder, loaded)
        bar.describe("Writing the splits")
        tallies = _write_splits(db, inputs, featurizer, steps, folder, scratch)
        train, valid, _ = open_splits(folder, featurizer, Histories.open(folder / "histories"))
        bar.describe("Checking the features")
        if tallies[TRAIN].clicks == len(train):
            raise EyecatchError(
                f"{loaded.name}: no negative can be sampled, as every user liked every item in "
                "training.",
                "Add more events, or set label to a column of clicks.",
            )
        in_events = {
            role: np.any([tally.by_index[role] > 0 for tally in tallies], axis=0)
            for role in tallies[TRAIN].by_index
        }
        before, joining = np.split(train.rows, [len(earlier.train) if earlier else 0])
        training = Training(events, before, joining, train.histories)
        fit_tables(db, spec, tallies[TRAIN], in_events, training, earlier)
        described = find_described(db, spec, featurizer)
    feature_auc = check_features(train, valid, events, loaded.name)

    media_matches, raw_features = {}, {}
    if items := featurizer.items:
        for media in located:
            key = media.modality.key
            media_matches[key] = write_media(
                media, inputs, items, in_events["item"], folder / key, workspace.images
            )
            raw_features[media.modality.name] = RawFeatures.open(folder / key)

    matches = {role: Match.of(described[role], in_events[role]) for role in described}
    summary = Summary(
        rows={name: tally.rows for name, tally in zip(SPLITS, tallies, strict=True)},
        new_events=loaded.rows,
        users=featurizer.users.size - 1 if featurizer.users else 0,
        items=featurizer.items.size - 1 if featurizer.items else 0,
        splits={
            name: summarise_split(tally, raw_features, timed=bool(events.time))
            for name, tally in zip(SPLITS, tallies, strict=True)
            if tally.rows
        },
        user_table=matches.get("user"),
        item_table=matches.get("item"),
        images=media_matches.get("images"),
        text=media_matches.get("text"),
        audio=media_matches.get("audio"),
        feature_auc=feature_auc,
        warnings=warnings,
    )
    if earlier:
        summary.warnings.extend(about_newcomers(earlier, featurizer, described, raw_features))
    summary.warnings.extend(find_warnings(spec, summary, featurizer))
    lineage = [*earlier.lineage, earlier.as_ancestor()] if earlier else []
    record = {
        "created": datetime.now(UTC).isoformat(),
        "fingerprint": fingerprint(folder),
        "lineage": [asdict(ancestor) for ancestor in lineage],
        "share": None,
        "spec": spec.model_dump(mode="json"),
        "base": str(spec.base.absolute()),
        "settled": inputs.settled,
        "end": max(tally.last_time for tally in tallies),
        "summary": summary.model_dump(mode="json"),
    }
    write_record(folder / RECORD, record)
    return summary


def _number_ids(
    db: Database, inputs: Inputs, featurizer: Featurizer, folder: Path, events: LoadedEvents
) -> list[ItemMedia]:
    """Load the side tables and find the media, and give an index to every id in any of them."""
    spec, earlier, located = inputs.spec, inputs.earlier, []
    for catalogue in featurizer.catalogues:
        role, names, table = catalogue.role, {}, None
        list_event_ids(db, role)
        if role in inputs.tables:
            table = load_side_table(db, inputs, catalogue)
            names[f"{role}_given"] = table.name
        for modality in spec.modalities if role == "item" else []:
            located.append(locate_media(db, spec, modality, inputs.media.get(modality)))
            names[f"{modality.name}_ids"] = located[-1].name
        if role == "item" and spec.events.history:
            list_history_ids(db)
            names["history_ids"] = f'the column "{spec.events.history}"'
        before = earlier.featurizer.catalogue(role) if earlier else None
        own = f"{role}_ids", events.name
        if not earlier:
            refuse_lost_zeros_among(db, catalogue, events.files)
        for other in [own, *names.items()]:
            if earlier and before:
                refuse_lost_zeros_since(db, before, *other, earlier.ref)
            # What comes later may describe only products that nobody has been shown yet.
            elif other != own:
                refuse_lost_zeros(db, catalogue, own, other, later=False)
                refuse_no_match(db, role, *other, events.name)
        write_ids(db, catalogue, [f"{role}_ids", *names], before)
        if spec.side(role).path:
            write_side_table(db, spec, catalogue, table, folder, inputs.earlier_folder)
    return located


def _write_splits(
    db: Database, inputs: Inputs, featurizer: Featurizer, steps: int, folder: Path, scratch: Path
) -> list[Tally]:
    """Write each split: the earlier rows that `steps` brings to it, and then the new ones."""
    events, earlier = inputs.spec.events, inputs.earlier
    columns = earlier.featurizer.event_columns if earlier else None
    fit_columns(
        db, events, "events", "time", featurizer.folder / "events", columns, fewest=events.min_count
    )
    if events.request:
        write_requests(db, folder, inputs.earlier_folder)
    encode_events(db, events, featurizer, folder, labelled=True, numbered=False)
    drop_events(db)
    histories = write_histories(db, events, featurizer, folder / "histories", scratch, earlier)
    sampler = None
    if not events.label:
        sampler = sampler_for_events(db, events.negatives, folder, scratch, inputs.earlier_folder)
    carried = len(earlier.train.histories.given) if earlier else 0
    given_from = len(histories.times) + carried if events.history else None
    maker = RowMaker(db, events, featurizer, histories, sampler, given_from)
    tallies = [Tally.empty(featurizer) for _ in SPLITS]
    for split, (name, tally) in enumerate(zip(SPLITS, tallies, strict=True)):
        moved = [
            _carry(former, histories, given=bool(events.history))
            for place, former in enumerate(earlier.splits if earlier else [])
            if max(place - steps, TRAIN) == split
        ]
        rows = chain(*moved, maker.rows(split, time_order(events)))
        write_rows(folder / f"{name}.npy", maker.dtype, map(tally.count, rows))
    return tallies


def _carry(split: Split, histories: Histories, *, given: bool) -> Iterator[Rows]:
    """Point stored rows at their stretches in the grown `histories`."""
    before = split.histories.offsets
    shifts = histories.offsets[: len(before)] - before
    if given:
        shifts[:] = len(histories.times) - len(split.histories.times)
    for rows in map(np.copy, chunks(split.rows)):
        rows["history_start"] += shifts[rows["user"]]
        yield rows
