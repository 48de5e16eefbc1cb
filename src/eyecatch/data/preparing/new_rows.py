"""Rows to score or to evaluate, prepared by the code that prepared the dataset's own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow.compute import if_else

from eyecatch.data.dataset import Dataset
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.preparing.events import event_columns
from eyecatch.data.preparing.given_histories import MEMBERS, given_items
from eyecatch.data.preparing.negatives import sampler_for_new_rows
from eyecatch.data.preparing.queries import Database, one_row, stream
from eyecatch.data.preparing.rows import RowMaker, encode_events
from eyecatch.data.preparing.side_tables import open_cells
from eyecatch.data.preparing.tally import Tally
from eyecatch.data.preparing.zeros import refuse_lost_zeros_since
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.reading import Column, Loaded, Role, Source, connect, original_rows, read_table
from eyecatch.data.split import LATEST, Split
from eyecatch.data.storage import altered, open_rows, write_rows
from eyecatch.data.summary import Coverage, as_datetime, moment
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError, suggest
from eyecatch.progress import notify


@dataclass(frozen=True)
class NewRows:
    """An input's rows, in its order. Each sampled negative follows its positive."""

    split: Split
    kept: pa.Array | None
    """The text of the column `keep`, for each row of `split`."""
    original: Callable[[], pa.RecordBatchReader]
    """Reads the input again, with all its columns as they were."""
    _raw_features: dict[str, RawFeatures]
    _db: Database
    _sampled: bool
    _given: bool
    """Whether they brought their histories."""

    @cached_property
    def users(self) -> NDArray[np.integer]:
        """A number for each row's user, which also tells new users apart. 0 is no one."""
        if not self.split.featurizer.users:
            return self.split.rows["user"]
        number = "if(e.user IS NULL, 0, dense_rank() OVER (ORDER BY e.user))"
        query = f"SELECT {number} AS number FROM loaded e ORDER BY e.row"
        numbers: NDArray[np.int64] = stream(self._db, query).read_all()["number"].to_numpy()
        return numbers[self.split.rows["label"].cumsum() - 1] if self._sampled else numbers

    @property
    def untimed(self) -> int:
        """How many rows got their users' latest histories, for want of a time."""
        timeless = self.split.rows["time"] == LATEST
        return (
            int(timeless.sum()) if self.split.featurizer.history_length and not self._given else 0
        )

    @cached_property
    def coverage(self) -> dict[str, Coverage]:
        return Tally.of(self.split).coverage(self._raw_features)


@contextmanager
def read_new_rows(
    dataset: Dataset, source: Source, *, labelled: bool, keep: str | None, scratch: Path
) -> Iterator[NewRows]:
    """Do the work of `Dataset.read`."""
    events, featurizer = dataset.spec.events, dataset.featurizer
    layout, histories = events.for_other_files(dataset.settled["events"]), dataset.train.histories
    columns = event_columns(events, labelled=labelled, new=True)
    if keep:
        columns.append(Column("kept", keep, Role.TEXT, required=False))
    scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=scratch) as name, connect(folder := Path(name)) as db:
        loaded = read_table(db, "loaded", source, layout, columns, dataset.settled["events"])
        given = bool(events.history) and "history" not in loaded.absent
        if events.time and not given:
            _refuse_old_rows(db, loaded, dataset)
        for each in featurizer.catalogues:
            ids = f"SELECT DISTINCT e.{each.role} AS id FROM loaded e"
            if given and each.role == "item":
                ids += f" UNION SELECT unnest({MEMBERS}) FROM loaded"
            refuse_lost_zeros_since(db, each, f"({ids})", loaded.name, dataset.ref)
        timed = f"* REPLACE (coalesce(e.time, {LATEST}) AS time)"
        selected = timed if events.time else f"*, {LATEST} AS time"
        db.execute(f"CREATE VIEW events AS SELECT {selected}, 0 AS split FROM loaded e")
        featurizer = _with_new_sets(db, featurizer)
        encode_events(db, events, featurizer, dataset.folder, labelled=labelled)
        sampler = None
        if labelled and not events.label:
            sampler = sampler_for_new_rows(db, dataset, folder)
        if given:
            histories = replace(histories, items=given_items(db, folder))
        if events.history:
            _note_histories(events.history, histories.items if given else None, loaded.name)
        maker = RowMaker(db, events, featurizer, histories, sampler, 0 if given else None)
        write_rows(folder / "rows.npy", maker.dtype, maker.rows(split=0, order="e.row"))
        split = Split("new", open_rows(folder / "rows.npy"), featurizer, histories)
        original = partial(original_rows, db, source, layout)
        kept = None
        if keep and "kept" in loaded.absent:
            kept = _side_cells(dataset, split, keep, loaded.name, original().schema.names)
        elif keep:
            kept = stream(db, "SELECT kept FROM loaded e ORDER BY e.row").read_all()["kept"]
            kept = _follow_negatives(kept, dataset, split, keep) if sampler else kept
        kept = None if kept is None else kept.combine_chunks()
        yield NewRows(split, kept, original, dataset.raw_features, db, sampler is not None, given)


def _note_histories(column: str, given: NDArray[np.integer] | None, name: str) -> None:
    if given is None:
        notify(f'note: {name} has no column "{column}", so its rows get the stored histories.')
    elif (unknown := np.count_nonzero(given == UNKNOWN)) > len(given) / 2:
        notify(f'note: {unknown / len(given):.0%} of the ids in the column "{column}" are unknown.')


def _refuse_old_rows(db: Database, loaded: Loaded, dataset: Dataset) -> None:
    """A bundle has only the latest histories, and so has a dataset of ready-made ones."""
    column = dataset.spec.events.history
    if (end := dataset.end if column else dataset.histories_from) is None:
        return
    if old := one_row(
        db, f"SELECT e.row FROM loaded e WHERE e.time < {end} ORDER BY e.row LIMIT 1"
    ):
        whose, fix = "the bundle's", "Score it with the run in its workspace"
        if column:
            whose, fix = "the stored", f'Give the rows their own, in the column "{column}"'
        raise EyecatchError(
            f"{loaded.place(old[0])}: this row is older than {whose} histories, which are "
            f"those of {moment(as_datetime(end))}, so it would see later clicks.",
            f"{fix}, or leave out the time to use the latest.",
        )


def _with_new_sets(db: Database, featurizer: Featurizer) -> Featurizer:
    columns = featurizer.event_columns
    grown = list(columns.categorical)
    for i, column in enumerate(grown):
        if column.separator:
            db.register("sets", column.values.table())
            new = f"SELECT DISTINCT c{i} FROM loaded ANTI JOIN sets ON sets.text = c{i}"
            grown[i] = column.with_sets([text for (text,) in db.sql(new).fetchall() if text])
    return altered(featurizer, event_columns=replace(columns, categorical=grown))


def stored_cells(dataset: Dataset, split: Split, name: str) -> pa.Array:
    """Return a column's text for each stored row: a category of the events, or a side table's."""
    columns = dataset.featurizer.event_columns.categorical
    for place, column in enumerate(columns):
        if column.name == name:
            return pa.array(column.values.lookup(split.rows["categorical"][:, place]), pa.string())
    known = [column.name for column in columns]
    return _side_cells(dataset, split, name, "the stored categories", known).combine_chunks()


def _side_cells(
    dataset: Dataset, split: Split, keep: str, name: str, headers: list[str]
) -> pa.ChunkedArray:
    """Look up a column of the item table, or else of the user table, for each row."""
    for catalogue in reversed(dataset.featurizer.catalogues):
        cells = open_cells(catalogue, dataset.folder)
        if keep in cells:
            indices = split.rows[catalogue.role]
            return cells[keep].take(indices * (indices < len(cells[keep])))
        headers = [*headers, *cells]
    raise EyecatchError(
        f'neither {name} nor a table of items or users has a column "{keep}".',
        suggest(keep, headers),
    )


def _follow_negatives(
    kept: pa.ChunkedArray, dataset: Dataset, split: Split, keep: str
) -> pa.ChunkedArray:
    """Give a negative its positive's cell, unless the column is about the item: it has its own."""
    positive = split.rows["label"] == 1
    kept = kept.take(positive.cumsum() - 1)
    if items := dataset.featurizer.items:
        ids = pa.chunked_array([pa.nulls(items.ids.first, pa.string()), *items.ids.texts.chunks])
        cells = open_cells(items, dataset.folder) | {items.name: ids}
        if keep in cells and keep not in dataset.spec.events.features:
            return if_else(positive, kept, cells[keep].take(np.array(split.rows["item"])))
    return kept
