"""What registration found, for a person to check."""

from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.media import MODALITIES, Modality

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def as_datetime(microseconds: int) -> datetime | None:
    try:
        return EPOCH + timedelta(microseconds=int(microseconds))
    except OverflowError:
        return None


def moment(time: datetime | None) -> object:
    """Show a time in UTC. One in 1970 came from a counter, so it is shown as that."""
    return round(time.timestamp()) if time and time.year == EPOCH.year else time


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Coverage(_Record):
    """How much of a column a model can use, in shares of the rows."""

    unknown: float
    """A value that training never saw."""
    missing: float
    """No value at all."""


class HistoryLengths(_Record):
    empty: float
    """The share of rows with no history."""
    mean: float
    median: int
    max: int


class SplitSummary(_Record):
    click_rate: float
    first_time: datetime | None
    """In UTC. `None` when the events have no time column."""
    last_time: datetime | None
    cold_rows: int
    """Rows whose item training never saw."""
    cold_items: int
    """The distinct items of those rows."""
    history: HistoryLengths | None
    """`None` when the events have no histories."""
    coverage: dict[str, Coverage]
    """By column name, and by modality."""


class Match(_Record):
    """How well a side table fits the events."""

    matched: int
    """The distinct ids in the events that it has."""
    total: int
    """The distinct ids in the events."""

    @staticmethod
    def of(found: NDArray[np.bool_], in_events: NDArray[np.bool_]) -> "Match":
        """Count by catalogue index."""
        ids = np.flatnonzero(in_events[UNKNOWN + 1 :]) + UNKNOWN + 1
        return Match(matched=int(found[ids].sum()), total=len(ids))


class MediaMatch(Match):
    """How many of the events' items have a usable photo, text or clip."""

    width: int
    """Of the raw features."""
    encoder: str | None
    """A hash of its weights and settings. `None` for ready vectors."""
    encoded: int
    """Those that weren't in the cache yet."""
    unreadable: int
    unreadable_files: list[str]
    """The first hundred of them."""


class Summary(_Record):
    rows: dict[str, int]
    """By split: `train`, `valid` and `test`."""
    new_events: int
    """Those that were read to make this version. 0 from an append that changed nothing."""
    users: int
    items: int
    splits: dict[str, SplitSummary]
    """Those that have rows."""
    user_table: Match | None
    item_table: Match | None
    images: MediaMatch | None = None
    text: MediaMatch | None = None
    audio: MediaMatch | None = None
    feature_auc: dict[str, float]
    """How well each column alone predicts the label of rows that it wasn't fitted on."""
    warnings: list[str]

    @property
    def media(self) -> dict[Modality, MediaMatch]:
        """Those of `images`, `text` and `audio` that the dataset has."""
        return {each: match for each in MODALITIES.values() if (match := getattr(self, each.key))}
