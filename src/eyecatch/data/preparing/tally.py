"""Counts what a split holds, in one pass: for the fitted counts, and for the summary."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.featurizer import Featurizer
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.split import Split
from eyecatch.data.storage import chunks
from eyecatch.data.summary import Coverage, HistoryLengths, SplitSummary
from eyecatch.data.vocabulary import MISSING, UNKNOWN

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass
class Tally:
    """Numbers of rows."""

    featurizer: Featurizer
    rows: int
    by_index: dict[str, NDArray[np.int64]]
    """For `user` and for `item`, by catalogue index."""
    by_value: list[NDArray[np.int64]]
    """For each of the events' own categorical columns, by table row."""
    by_history_length: NDArray[np.int64]
    missing_numbers: NDArray[np.int64]
    """For each of the events' own numeric columns."""
    clicks: int = 0
    anonymous: int = 0

    @classmethod
    def of(cls, split: Split) -> "Tally":
        featurizer, columns = split.featurizer, split.featurizer.event_columns
        tally = cls(
            featurizer,
            len(split),
            {each.role: np.zeros(each.size, np.int64) for each in featurizer.catalogues},
            [np.zeros(len(column.values), np.int64) for column in columns.categorical],
            np.zeros(featurizer.history_length + 1, np.int64),
            np.zeros(len(columns.numeric), np.int64),
        )
        for rows in chunks(split.rows):
            for role, counts in tally.by_index.items():
                np.add.at(counts, rows[role], 1)
            for counts, values in zip(tally.by_value, rows["categorical"].T, strict=True):
                np.add.at(counts, values, 1)
            np.add.at(tally.by_history_length, rows["history_length"], 1)
            tally.missing_numbers += np.isnan(rows["numeric"]).sum(axis=0)
            tally.clicks += int(np.count_nonzero(rows["label"]))
            tally.anonymous += int(np.count_nonzero(rows["anonymous"]))
        return tally

    def categorical(self) -> list[NDArray[np.int64]]:
        """Return the rows by table row, for each of `Featurizer.categorical`."""
        counts = list(self.by_value)
        for catalogue in self.featurizer.catalogues:
            weights = self.by_index[catalogue.role]
            for i, column in enumerate(catalogue.categorical_columns):
                summed = np.bincount(catalogue.categorical[:, i], weights, len(column.values))
                counts.append(summed.astype(np.int64))
        return counts

    def coverage(self, images: RawFeatures | None) -> dict[str, Coverage]:
        featurizer = self.featurizer
        found: dict[str, tuple[int, int]] = {}
        missing_numbers = list(self.missing_numbers)
        for catalogue in featurizer.catalogues:
            counts = self.by_index[catalogue.role]
            blank = self.anonymous if catalogue.role == "user" else 0
            found[catalogue.name] = counts[catalogue.rows == UNKNOWN].sum() - blank, blank
            missing_numbers += [counts[np.isnan(values)].sum() for values in catalogue.numeric.T]
        for categorical, counts in zip(featurizer.categorical, self.categorical(), strict=True):
            found[categorical.name] = counts[UNKNOWN], counts[MISSING]
        for numeric, missing in zip(featurizer.numeric, missing_numbers, strict=True):
            found[numeric.name] = 0, missing
        if images:
            found["image"] = 0, self.by_index["item"][~images.present].sum()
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
    split: Split, tally: Tally, images: RawFeatures | None, *, timed: bool
) -> SplitSummary:
    """Describe a stored split, whose rows are in time order."""
    items = split.featurizer.items
    cold = tally.by_index["item"][items.rows == UNKNOWN] if items else np.zeros(0, np.int64)
    return SplitSummary(
        click_rate=tally.clicks / tally.rows,
        first_time=_as_datetime(split.rows["time"][0]) if timed else None,
        last_time=_as_datetime(split.rows["time"][-1]) if timed else None,
        cold_rows=int(cold.sum()),
        cold_items=int(np.count_nonzero(cold)),
        history=tally.history_lengths() if split.featurizer.history_length else None,
        coverage=tally.coverage(images),
    )


def _as_datetime(microseconds: int) -> datetime | None:
    try:
        return EPOCH + timedelta(microseconds=int(microseconds))
    except OverflowError:
        return None
