"""The steps from a spec to a dataset's folder, cheap checks first and photos last."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from eyecatch.data.dataset import RECORD, open_splits
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.fingerprints import fingerprint
from eyecatch.data.preparing.catalogues import (
    fit_catalogue,
    list_event_ids,
    match_ids,
    write_ids,
)
from eyecatch.data.preparing.cautions import find_warnings
from eyecatch.data.preparing.events import drop_events, load_events
from eyecatch.data.preparing.features import fit_columns
from eyecatch.data.preparing.images import ItemImages, locate_images, write_images
from eyecatch.data.preparing.leaks import check_features
from eyecatch.data.preparing.negatives import sampler_for_events
from eyecatch.data.preparing.queries import Database
from eyecatch.data.preparing.rows import (
    RowWriter,
    encode_events,
    time_order,
    write_histories,
    write_requests,
)
from eyecatch.data.preparing.side_tables import load_side_table, write_cells
from eyecatch.data.preparing.tally import Tally, summarise_split
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.reading import connect
from eyecatch.data.spec import EventsSpec, Spec
from eyecatch.data.split import SPLITS, Split
from eyecatch.data.summary import Match, Summary
from eyecatch.errors import EyecatchError
from eyecatch.progress import progress_bar
from eyecatch.workspace import Workspace, write_record


def build_dataset(spec: Spec, folder: Path, scratch: Path, workspace: Workspace) -> Summary:
    """Write a whole dataset into the new `folder`, using `scratch` for what is only passing."""
    events = spec.events
    folder.mkdir()
    featurizer = Featurizer.create(
        folder / "featurizer",
        user=events.user,
        item=events.item,
        history_length=events.history_length if events.has_histories else 0,
        negative_rate=events.negative_rate,
    )
    with connect(scratch) as db, progress_bar("Reading the events") as bar:
        name, settled = load_events(db, spec, scratch)
        bar.describe("Numbering users and items")
        matches, images = _number_ids(db, spec, featurizer, folder, name)
        bar.describe("Writing the splits")
        train, valid, _ = splits = _write_splits(db, events, featurizer, folder, scratch)
        bar.describe("Checking the features")
        tallies = [Tally.of(split) for split in splits]
        if tallies[0].clicks == len(train):
            raise EyecatchError(
                f"{name}: no negative can be sampled, as every user liked every item in training.",
                "Add more events, or set label to a column of clicks.",
            )
        _fit_tables(db, spec, train, tallies[0])
    feature_auc = check_features(train, valid, events, name)

    image_match, raw_features = None, None
    if images and featurizer.items:
        in_events = np.any([tally.by_index["item"] > 0 for tally in tallies], axis=0)
        image_match = write_images(
            images, spec, featurizer.items, in_events, folder / "images", workspace.images
        )
        raw_features = RawFeatures.open(folder / "images")

    summary = Summary(
        rows={split.name: len(split) for split in splits},
        users=featurizer.users.size - 1 if featurizer.users else 0,
        items=featurizer.items.size - 1 if featurizer.items else 0,
        splits={
            split.name: summarise_split(split, tally, raw_features, timed=bool(events.time))
            for split, tally in zip(splits, tallies, strict=True)
        },
        user_table=matches.get("user"),
        item_table=matches.get("item"),
        images=image_match,
        feature_auc=feature_auc,
        warnings=[],
    )
    summary.warnings.extend(find_warnings(spec, summary, featurizer))
    record = {
        "created": datetime.now(UTC).isoformat(),
        "fingerprint": fingerprint(folder),
        "spec": spec.model_dump(mode="json"),
        "settled": settled,
        "summary": summary.model_dump(mode="json"),
    }
    write_record(folder / RECORD, record)
    return summary


def _number_ids(
    db: Database, spec: Spec, featurizer: Featurizer, folder: Path, events_name: str
) -> tuple[dict[str, Match], ItemImages | None]:
    """Load the side tables and find the images, and give an index to every id in any of them."""
    matches, images = {}, None
    for catalogue in featurizer.catalogues:
        role = catalogue.role
        list_event_ids(db, role)
        tables = [f"{role}_ids"]
        table = load_side_table(db, spec, catalogue) if spec.side(role).path else None
        if table:
            matches[role] = match_ids(db, role, f"{role}_table", table.name, events_name)
            tables.append(f"{role}_table")
        if role == "item" and spec.has_images:
            images = locate_images(db, spec)
            match_ids(db, role, "image_ids", images.name, events_name)
            tables.append("image_ids")
        write_ids(db, catalogue, tables)
        if table:
            write_cells(db, catalogue, table, folder)
    return matches, images


def _write_splits(
    db: Database, events: EventsSpec, featurizer: Featurizer, folder: Path, scratch: Path
) -> list[Split]:
    fit_columns(db, events, "FROM events WHERE split = 0", "time", featurizer.folder / "events")
    if events.request:
        write_requests(db, folder)
    encode_events(db, events, featurizer, folder, labelled=True)
    drop_events(db)
    histories = write_histories(db, events, folder / "histories", scratch, featurizer.users)
    sampler = None if events.label else sampler_for_events(db, events.negatives, folder, scratch)
    writer = RowWriter(db, events, featurizer, histories, sampler)
    for split, name in enumerate(SPLITS):
        writer.write(folder / f"{name}.npy", split, time_order(events))
    return open_splits(folder, featurizer)


def _fit_tables(db: Database, spec: Spec, train: Split, tally: Tally) -> None:
    """Fit what depends on the training rows as they are stored, with their negatives."""
    featurizer = train.featurizer
    for catalogue in featurizer.catalogues:
        fit_catalogue(db, spec, catalogue, tally.by_index[catalogue.role])
    for column, counts in zip(featurizer.categorical, tally.categorical(), strict=True):
        np.save(column.folder / "counts.npy", counts)
