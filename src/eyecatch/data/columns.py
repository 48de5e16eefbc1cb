"""Feature columns, with what was fitted for each on the training split."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.members import Members
from eyecatch.data.storage import altered, open_array
from eyecatch.data.vocabulary import MISSING, UNKNOWN, Vocabulary
from eyecatch.workspace import read_record, write_record

LIMIT = 8.0
NORMAL_QUARTILE_RANGE = 1.349


@dataclass(frozen=True)
class CategoricalColumn:
    """A column of values that each get a table row. Row 0 is for unknown ones, 1 for blanks."""

    name: str
    folder: Path
    separator: str | None = None
    """Where a cell holds several values. A "value" below is then a whole set of them."""

    @cached_property
    def values(self) -> Vocabulary:
        """Those of every split. One whose index lies beyond the table counts as unknown."""
        return Vocabulary(self.folder / "values.arrow", first=MISSING + 1)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """`[table rows]`: the training rows that have each."""
        return open_array(self.folder / "counts.npy")

    @cached_property
    def members(self) -> Members:
        """What each set holds, for a multi-valued column."""
        return Members.of(self.values.texts, self.separator or "", self.counts)

    def with_sets(self, texts: Sequence[str]) -> "CategoricalColumn":
        """Number new combinations in a multi-valued column, whose members may well be known."""
        members = self.members.extended([text.split(self.separator) for text in texts])
        return altered(self, values=self.values.extended(texts), members=members)

    @property
    def table_counts(self) -> NDArray[np.int64]:
        """The training rows of each row of a model's table."""
        return self.members.counts if self.separator else self.counts

    def knows(self, index: int) -> bool:
        """Whether a model knows anything of one index."""
        if self.separator:
            return bool(self.members.of_sets(np.array([index]))[0].any())
        return UNKNOWN < index < len(self.counts)

    @property
    def unknown(self) -> NDArray[np.bool_]:
        """For each index, whether a model knows nothing of it."""
        rows = np.arange(len(self.values))
        if self.separator:
            rows = np.maximum.reduceat(self.members.rows, self.members.offsets[:-1])
        return np.asarray((rows == UNKNOWN) | (rows >= len(self.table_counts)))


@dataclass(frozen=True)
class NumericColumn:
    """A column of numbers, and how they are scaled."""

    name: str
    centre: float
    spread: float
    """0 for a column that was constant or empty in training, and so taught nothing."""

    @classmethod
    def fit(cls, name: str, sample: NDArray[np.float64], extent: float) -> "NumericColumn":
        """Fit on a sample of the values. `extent`, the range of them all, is the last resort."""
        values = np.sort(sample[np.isfinite(sample)])
        if not len(values):
            return cls(name, 0.0, extent)
        low, centre, high = np.quantile(values, [0.25, 0.5, 0.75])
        spread = (high - low) / NORMAL_QUARTILE_RANGE
        if not spread and (values != centre).any():
            # Mostly one value, as sparse counts are: the unit is the usual step away from it.
            spread = np.median(np.abs(values[values != centre] - centre))
        return cls(name, float(centre), float(spread) or extent)

    def scale(self, values: NDArray[np.float64]) -> NDArray[np.float32]:
        """Scale linearly near the median and logarithmically in the tails. Missing is NaN."""
        with np.errstate(over="ignore"):
            scaled = np.arcsinh((values - self.centre) / (self.spread or np.inf))
        return scaled.clip(-LIMIT, LIMIT).astype(np.float32)


@dataclass(frozen=True)
class Columns:
    """The feature columns of one table: the events, the users or the items."""

    categorical: list[CategoricalColumn]
    numeric: list[NumericColumn]

    @classmethod
    def create(
        cls,
        folder: Path,
        categorical: list[str],
        numeric: list[NumericColumn],
        separators: dict[str, str],
    ) -> "Columns":
        """Store the names and the scaling, and make a folder for each categorical column."""
        folder.mkdir(parents=True, exist_ok=True)
        record = {"categorical": categorical, "numeric": [asdict(column) for column in numeric]}
        write_record(
            folder / "columns.json", record | ({"separators": separators} if separators else {})
        )
        columns = cls.open(folder)
        for column in columns.categorical:
            column.folder.mkdir(exist_ok=True)
        return columns

    @classmethod
    def open(cls, folder: Path) -> "Columns":
        record = read_record(folder / "columns.json")
        separators = record.get("separators", {})
        return cls(
            [
                CategoricalColumn(name, folder / f"column-{place}", separators.get(name))
                for place, name in enumerate(record["categorical"])
            ],
            [NumericColumn(**column) for column in record["numeric"]],
        )


def unpack(
    columns: Sequence[CategoricalColumn], indices: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.int64], NDArray[np.int64]]:
    """Take `[rows, columns]` apart into the single-valued columns, and the others' members.

    The members come column by column, with the offsets that part them into cells.
    """
    cells = [c.members.of_sets(indices[:, i]) for i, c in enumerate(columns) if c.separator]
    if not cells:
        return indices, np.zeros(0, np.int64), np.zeros(1, np.int64)
    members, lengths = map(np.concatenate, zip(*cells, strict=True))
    return indices[:, [not c.separator for c in columns]], members, np.r_[0, lengths.cumsum()]
