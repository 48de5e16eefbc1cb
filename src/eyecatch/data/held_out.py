"""A version with its held-out events trained on, which is what `refit` needs."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

from filelock import FileLock

from eyecatch.data.dataset import Dataset, open_splits
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.preparing.catalogues import fit_tables
from eyecatch.data.preparing.id_tables import Training
from eyecatch.data.preparing.side_tables import merge_attributes
from eyecatch.data.preparing.tally import Tally, summarise_split
from eyecatch.data.reading import connect
from eyecatch.data.split import SPLITS
from eyecatch.data.storage import chunks, write_rows
from eyecatch.data.summary import Summary
from eyecatch.workspace import publish, read_record, write_record

WITH_HELD_OUT = "with-held-out"


def with_held_out(dataset: Dataset) -> Dataset:
    """Return the same version, whose only split is `train`: its validation and test rows.

    Its tables have grown as they will when `append` makes these rows training rows.
    """
    if dataset.first_row:
        return dataset
    folder = dataset.folder / WITH_HELD_OUT
    # Every rank of a machine asks at the same moment.
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with dataset.workspace.scratch() as scratch:
                _build(dataset, scratch / "draft", scratch)
                publish(scratch / "draft", folder)
    featurizer, ancestor = Featurizer.open(folder / "featurizer"), dataset.as_ancestor()
    train, valid, test = open_splits(folder, featurizer, dataset.train.histories)
    return replace(
        dataset,
        fingerprint=ancestor.fingerprint_with_held_out,
        lineage=[*dataset.lineage, ancestor],
        first_row=len(dataset.train),
        summary=Summary.model_validate(read_record(folder / "summary.json")),
        featurizer=featurizer,
        train=train,
        valid=valid,
        test=test,
    )


def _build(dataset: Dataset, folder: Path, scratch: Path) -> None:
    spec = dataset.spec
    dataset.featurizer.save(folder / "featurizer")
    featurizer = Featurizer.open(folder / "featurizer")
    held_out = chain(chunks(dataset.valid.rows), chunks(dataset.test.rows))
    for name, rows in zip(SPLITS, (held_out, (), ()), strict=True):
        write_rows(folder / f"{name}.npy", dataset.train.rows.dtype, rows)
    train, *_ = splits = open_splits(folder, featurizer, dataset.train.histories)
    tally = Tally.of(train)
    everything = Tally.of(train)
    for part in chunks(dataset.train.rows):
        everything.count(part)
    training = Training(spec.events, dataset.train.rows, train.rows, train.histories)
    with connect(scratch) as db:
        for catalogue in featurizer.catalogues:
            if spec.side(catalogue.role).path:
                merge_attributes(db, spec, catalogue.role, dataset.folder, given=False)
        in_events = {role: counts > 0 for role, counts in everything.by_index.items()}
        fit_tables(db, spec, everything, in_events, training, dataset)
    described = summarise_split(tally, dataset.raw_features, timed=bool(spec.events.time))
    changes = {"rows": {split.name: len(split) for split in splits}, "splits": {"train": described}}
    summary = dataset.summary.model_copy(update=changes)
    write_record(folder / "summary.json", summary.model_dump(mode="json"))
