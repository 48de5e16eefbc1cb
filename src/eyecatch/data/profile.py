"""How a dataset's rows are spread: over time, and by the lengths of their histories."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from eyecatch.data.dataset import Dataset
from eyecatch.data.storage import chunks
from eyecatch.data.summary import EPOCH

PERIODS = 100
HOUR, DAY = 3600 * 10**6, 86400 * 10**6


class _Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class SplitProfile(_Record):
    times: list[float]
    """The start of each period that has rows: in Unix seconds, or else a count."""
    rows: list[int]
    label_rates: list[float]
    history_lengths: list[int]
    """The rows whose histories have 0 entries, 1 entry, and so on."""


class Profile(_Record):
    dated: bool
    """Whether the times are dates, and not a counter or the rows' order."""
    splits: dict[str, SplitProfile]


def profile_of(dataset: Dataset) -> Profile:
    """Go through all rows once."""
    events, splits = dataset.spec.events, [split for split in dataset.splits if len(split)]
    # Each split is in time order, unless it was given and has since been appended to.
    first = min(int(part["time"].min()) for split in splits for part in chunks(split.rows))
    last_time = dataset.summary.splits["test"].last_time
    dated = bool(last_time and last_time.year != EPOCH.year)
    period = (dataset.end - first) // PERIODS + 1
    # Whole days and hours keep the daily rhythm from beating against the periods.
    if unit := next((unit for unit in (DAY, HOUR) if dated and period > unit / 4), 0):
        period, first = -(-period // unit) * unit, first - first % unit
    count, profiles = (dataset.end - first) // period + 1, {}
    for split in splits:
        rows, clicks = np.zeros(count, int), np.zeros(count)
        lengths = np.zeros(dataset.featurizer.history_length + 1, int)
        for part in chunks(split.rows):
            places = (part["time"] - first) // period
            rows += np.bincount(places, minlength=count)
            clicks += np.bincount(places, part["label"], count)
            lengths += np.bincount(part["history_length"], minlength=len(lengths))
        filled = np.flatnonzero(rows)
        profiles[split.name] = SplitProfile(
            times=((first + filled * period) / (10**6 if events.time else 1)).tolist(),
            rows=rows[filled].tolist(),
            label_rates=(clicks[filled] / rows[filled]).tolist(),
            history_lengths=lengths.tolist() if events.has_histories else [],
        )
    return Profile(dated=dated, splits=profiles)
