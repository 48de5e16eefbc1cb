"""A model's measures on new rows, overall and by slice."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc
from pydantic import BaseModel, ConfigDict

from eyecatch.data import Coverage
from eyecatch.errors import EyecatchError
from eyecatch.scoring.metrics import EventMetrics

MOST_SLICES = 10_000


class Evaluation(BaseModel):
    """How a model did on some labelled rows, and how like its training rows they were."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    run: str
    overall: EventMetrics
    by: str | None
    slices: dict[str, EventMetrics]
    """For each value of the column `by`, largest first. Blank cells are under the empty text."""
    coverage: dict[str, Coverage]
    """By column: the shares of these rows whose value was unknown to the model, or missing."""
    training_coverage: dict[str, Coverage]


def slice_rows(
    cells: pa.Array, column: str, separator: str | None = None
) -> dict[str, NDArray[np.intp]]:
    """Return the rows that hold each value, for the commonest value first.

    With a `separator`, a row is in the slice of each of its values.
    """
    cells, owners = cells.fill_null(""), np.arange(len(cells))
    if separator:
        lists = pc.split_pattern(cells, separator)
        cells = pc.utf8_trim_whitespace(lists.flatten())
        owners = pc.list_parent_indices(lists).to_numpy()
    encoded = cells.dictionary_encode()
    if len(encoded.dictionary) > MOST_SLICES:
        raise EyecatchError(
            f'"{column}" has {len(encoded.dictionary):,} values, which is too many to slice by.',
            f"Choose a column with at most {MOST_SLICES:,}.",
        )
    codes = encoded.indices.to_numpy()
    rows = np.split(owners[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])
    rows = list(map(np.unique, rows)) if separator else rows
    slices = zip(encoded.dictionary.to_pylist(), rows, strict=True)
    return dict(sorted(slices, key=lambda pair: (-len(pair[1]), pair[0])))
