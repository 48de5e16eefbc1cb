"""All that turns ids and cells into a model's inputs. It needs none of the stored events."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.columns import CategoricalColumn, Columns, NumericColumn
from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.storage import Rows, open_array
from eyecatch.data.vocabulary import UNKNOWN, Vocabulary
from eyecatch.workspace import read_record, write_record


@dataclass(frozen=True)
class Catalogue:
    """Every user, or every item, of a dataset. Index 0 stands for any other."""

    role: str
    """`user` or `item`: the field of a row that holds these indices."""
    name: str
    """The events' column of ids."""
    folder: Path
    digits: int | None = None
    """The width that leading zeros bring an id of digits to."""

    @cached_property
    def ids(self) -> Vocabulary:
        return Vocabulary(self.folder / "ids.arrow", first=UNKNOWN + 1, digits=self.digits)

    @property
    def size(self) -> int:
        """The number of indices, 0 included."""
        return len(self.ids)

    @cached_property
    def rows(self) -> NDArray[np.int32]:
        """`[size]`: each one's row of the id table, or 0 if training never saw it."""
        return open_array(self.folder / "rows.npy")

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """`[table rows]`: the training rows of each."""
        return open_array(self.folder / "counts.npy")

    @cached_property
    def by_popularity(self) -> NDArray[np.int64]:
        """Every index but 0, those with the most training rows first."""
        counts = np.where(self.rows == UNKNOWN, -1, self.counts[self.rows])[UNKNOWN + 1 :]
        return np.argsort(-counts, kind="stable") + UNKNOWN + 1

    @cached_property
    def categorical(self) -> NDArray[np.int32]:
        """`[size, columns]`: table rows."""
        return open_array(self.folder / "categorical.npy")

    @cached_property
    def numeric(self) -> NDArray[np.float32]:
        """`[size, columns]`: scaled, and NaN where missing."""
        return open_array(self.folder / "numeric.npy")

    @cached_property
    def columns(self) -> Columns:
        return Columns.open(self.folder)

    @property
    def categorical_columns(self) -> list[CategoricalColumn]:
        return self.columns.categorical

    @property
    def numeric_columns(self) -> list[NumericColumn]:
        return self.columns.numeric


@dataclass(frozen=True)
class Featurizer:
    """A view of one self-contained folder, whose parts are mapped when they are first used."""

    folder: Path
    users: Catalogue | None
    items: Catalogue | None
    history_length: int
    """0 when the events have no histories."""
    negative_rate: float
    """The share of non-clicks that the log kept."""

    @classmethod
    def create(cls, folder: Path, events: EventsSpec) -> "Featurizer":
        """Start a folder, for its parts to be fitted into."""
        folder.mkdir()
        record = {
            "user": events.user,
            "item": events.item,
            "history_length": events.history_length if events.has_histories else 0,
            "negative_rate": events.negative_rate,
            **events.model_dump(include={"user_digits", "item_digits"}, exclude_none=True),
        }
        write_record(folder / "featurizer.json", record)
        return cls.open(folder)

    @classmethod
    def open(cls, folder: Path) -> "Featurizer":
        record = read_record(folder / "featurizer.json")
        users, items = (
            Catalogue(role, record[role], folder / f"{role}s", record.get(f"{role}_digits"))
            if record[role]
            else None
            for role in ("user", "item")
        )
        return cls(folder, users, items, record["history_length"], record["negative_rate"])

    def save(self, folder: Path) -> None:
        """Copy into a folder of its own, for `open` to read anywhere."""
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)

    @property
    def catalogues(self) -> list[Catalogue]:
        return [catalogue for catalogue in (self.users, self.items) if catalogue]

    def catalogue(self, role: str) -> Catalogue | None:
        return self.users if role == "user" else self.items

    @cached_property
    def event_columns(self) -> Columns:
        return Columns.open(self.folder / "events")

    @property
    def categorical(self) -> list[CategoricalColumn]:
        """The event's columns, then the user's, then the item's, the multi-valued ones too."""
        return [column for table in self._tables for column in table.categorical]

    @property
    def single_valued(self) -> list[CategoricalColumn]:
        """The columns of `Batch.categorical`."""
        return [column for column in self.categorical if not column.separator]

    @property
    def multi_valued(self) -> list[CategoricalColumn]:
        """The columns of `Batch.members`."""
        return [column for column in self.categorical if column.separator]

    @property
    def numeric(self) -> list[NumericColumn]:
        """The columns of `Batch.numeric`, in the same order."""
        return [column for table in self._tables for column in table.numeric]

    @property
    def _tables(self) -> list[Columns]:
        return [self.event_columns, *(catalogue.columns for catalogue in self.catalogues)]

    @cached_property
    def _event_table_sizes(self) -> NDArray[np.int32]:
        columns = self.event_columns.categorical
        return np.array([2**31 - 1 if c.separator else len(c.counts) for c in columns], np.int32)

    def features(self, rows: Rows) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Return the rows' `categorical` and `numeric`, with their users' and items' joined on."""
        own = rows["categorical"]
        categorical, numeric = [own * (own < self._event_table_sizes)], [rows["numeric"]]
        for catalogue in self.catalogues:
            if catalogue.categorical.size:
                categorical.append(catalogue.categorical.take(rows[catalogue.role], axis=0))
            if catalogue.numeric.size:
                numeric.append(catalogue.numeric.take(rows[catalogue.role], axis=0))
        return np.concatenate(categorical, axis=1, dtype=np.int64), np.concatenate(numeric, axis=1)
