"""Counts what a split holds, in one pass: for the fitted counts, and for the summary."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.featurizer import Featurizer
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.split import Split
from eyecatch.data.storage import Rows, chunks
from eyecatch.data.summary import Coverage, HistoryLengths, SplitSummary, as_datetime
from eyecatch.data.vocabulary import MISSING, UNKNOWN


@dataclass
class Tally:
    """Numbers of rows."""

    featurizer: Featurizer
    by_index: dict[str, NDArray[np.int64]]
    """For `user` and for `item`, by catalogue index."""
    by_value: list[NDArray[np.int64]]
    """For each of the events' own categorical columns, by each value's index."""
    by_history_length: NDArray[np.int64]
    missing_numbers: NDArray[np.int64]
    """For each of the events' own numeric columns."""
    rows: int = 0
    clicks: int = 0
    anonymous: int = 0
    first_time: int = 2**63 - 1
    last_time: int = -(2**63)

    @classmethod
    def empty(cls, featurizer: Featurizer) -> "Tally":
        columns = featurizer.event_columns
        return cls(
            featurizer,
            {each.role: np.zeros(each.size, np.int64) for each in featurizer.catalogues},
            [np.zeros(len(column.values), np.int64) for column in columns.categorical],
            np.zeros(featurizer.history_length + 1, np.int64),
            np.zeros(len(columns.numeric), np.int64),
        )

    @classmethod
    def of(cls, split: Split) -> "Tally":
        tally = cls.empty(split.featurizer)
        for rows in chunks(split.rows):
            tally.count(rows)
        return tally

    def count(self, rows: Rows) -> Rows:
        """Add some rows, and pass them on."""
        for role, counts in self.by_index.items():
            np.add.at(counts, rows[role], 1)
        for counts, values in zip(self.by_value, rows["categorical"].T, strict=True):
            np.add.at(counts, values, 1)
        np.add.at(self.by_history_length, rows["history_length"], 1)
        self.missing_numbers += np.isnan(rows["numeric"]).sum(axis=0)
        self.rows += len(rows)
        self.clicks += int(np.count_nonzero(rows["label"]))
        self.anonymous += int(np.count_nonzero(rows["anonymous"]))
        self.first_time = int(rows["time"].min(initial=self.first_time))
        self.last_time = int(rows["time"].max(initial=self.last_time))
        return rows

    def categorical(self) -> list[NDArray[np.int64]]:
        """Return the rows by each value's index, for each of `Featurizer.categorical`."""
        counts = list(self.by_value)
        for catalogue in self.featurizer.catalogues:
            weights = self.by_index[catalogue.role]
            for i, column in enumerate(catalogue.categorical_columns):
                summed = np.bincount(catalogue.categorical[:, i], weights, len(column.values))
                counts.append(summed.astype(np.int64))
        return counts

    def coverage(self, raw_features: dict[str, RawFeatures]) -> dict[str, Coverage]:
        featurizer = self.featurizer
        found: dict[str, tuple[int, int]] = {}
        missing_numbers = list(self.missing_numbers)
        for catalogue in featurizer.catalogues:
            counts = self.by_index[catalogue.role]
            blank = self.anonymous if catalogue.role == "user" else 0
            found[catalogue.name] = counts[catalogue.rows == UNKNOWN].sum() - blank, blank
            missing_numbers += [counts[np.isnan(values)].sum() for values in catalogue.numeric.T]
        for categorical, counts in zip(featurizer.categorical, self.categorical(), strict=True):
            found[categorical.name] = counts[categorical.unknown].sum(), counts[MISSING]
        for numeric, missing in zip(featurizer.numeric, missing_numbers, strict=True):
            found[numeric.name] = 0, missing
        for name, features in raw_features.items():
            found[name] = 0, self.by_index["item"][~features.present].sum()
        rows = self.rows or 1
        return {
            name: Coverage(unknown=unknown / rows, missing=missing / rows)
            for name, (unknown, missing) in found.items()
        }

    def history_lengths(self) -> HistoryLengths:
        counts = self.by_history_length
        return HistoryLengths(
            empty=counts[0] / self.rows,
            mean=counts @ np.arange(len(counts)) / self.rows,
            median=int(counts.cumsum().searchsorted(self.rows / 2)),
            max=int(np.flatnonzero(counts)[-1]),
        )


def summarise_split(
    tally: Tally, raw_features: dict[str, RawFeatures], *, timed: bool
) -> SplitSummary:
    items = tally.featurizer.items
    cold = tally.by_index["item"][items.rows == UNKNOWN] if items else np.zeros(0, np.int64)
    return SplitSummary(
        click_rate=tally.clicks / tally.rows,
        first_time=as_datetime(tally.first_time) if timed else None,
        last_time=as_datetime(tally.last_time) if timed else None,
        cold_rows=int(cold.sum()),
        cold_items=int(np.count_nonzero(cold)),
        history=tally.history_lengths() if tally.featurizer.history_length else None,
        coverage=tally.coverage(raw_features),
    )
