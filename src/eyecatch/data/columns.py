"""Feature columns, with what was fitted for each on the training split."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.storage import open_array
from eyecatch.data.vocabulary import MISSING, Vocabulary
from eyecatch.workspace import read_record, write_record

LIMIT = 8.0
NORMAL_QUARTILE_RANGE = 1.349


@dataclass(frozen=True)
class CategoricalColumn:
    """A column of values that each get a table row. Row 0 is for unknown ones, 1 for blanks."""

    name: str
    folder: Path

    @cached_property
    def values(self) -> Vocabulary:
        """Those of every split. One whose index lies beyond the table counts as unknown."""
        return Vocabulary(self.folder / "values.arrow", first=MISSING + 1)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """`[table rows]`: the training rows that have each."""
        return open_array(self.folder / "counts.npy")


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
        cls, folder: Path, categorical: list[str], numeric: list[NumericColumn]
    ) -> "Columns":
        """Store the names and the scaling, and make a folder for each categorical column."""
        folder.mkdir(parents=True, exist_ok=True)
        record = {"categorical": categorical, "numeric": [asdict(column) for column in numeric]}
        write_record(folder / "columns.json", record)
        columns = cls.open(folder)
        for column in columns.categorical:
            column.folder.mkdir(exist_ok=True)
        return columns

    @classmethod
    def open(cls, folder: Path) -> "Columns":
        record = read_record(folder / "columns.json")
        return cls(
            [
                CategoricalColumn(name, folder / f"column-{place}")
                for place, name in enumerate(record["categorical"])
            ],
            [NumericColumn(**column) for column in record["numeric"]],
        )
