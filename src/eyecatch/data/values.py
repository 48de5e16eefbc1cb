"""Features that come as Python values, a few rows at a time, as those of a request do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.columns import CategoricalColumn, Columns
from eyecatch.data.reading import categories_of, category_of
from eyecatch.data.vocabulary import MISSING, UNKNOWN
from eyecatch.errors import EyecatchError

Value = str | float | None


class Encoded(NamedTuple):
    """Some rows' features, as stored rows hold them."""

    categorical: NDArray[np.int32]
    numeric: NDArray[np.float32]
    columns: Columns
    """With any new combinations of a multi-valued column."""


def read_value(value: object, name: str, *, numeric: bool, separator: str | None) -> Value:
    """Read a value as the reader does a cell of its column. `None` is a blank."""
    if separator:
        return categories_of(value, separator)
    if isinstance(value, list | dict):
        raise EyecatchError(f'"{name}" takes one value, but is given several.', "Give one.")
    if not numeric or (text := category_of(value)) is None:
        return category_of(value)
    try:
        number = float(text)
    except ValueError:
        raise EyecatchError(
            f'"{name}" is numeric, but is given "{text[:60]}".',
            "Write it as in 12.5, or as a blank.",
        ) from None
    return number if math.isfinite(number) else None


def encode_values(columns: Columns, rows: Sequence[Mapping[str, object]]) -> Encoded:
    """Encode rows that go by the columns' names. A column that a row lacks is blank."""
    categorical = np.empty((len(rows), len(columns.categorical)), np.int32)
    numeric = np.empty((len(rows), len(columns.numeric)), np.float32)
    grown = list(columns.categorical)
    for i, column in enumerate(columns.categorical):
        categorical[:, i], grown[i] = _encode(column, [row.get(column.name) for row in rows])
    for i, each in enumerate(columns.numeric):
        cells = (row.get(each.name) for row in rows)
        values = [read_value(cell, each.name, numeric=True, separator=None) for cell in cells]
        numeric[:, i] = each.scale(np.array(values, np.float64))
    return Encoded(categorical, numeric, replace(columns, categorical=grown))


def _encode(
    column: CategoricalColumn, cells: list[object]
) -> tuple[NDArray[np.int64], CategoricalColumn]:
    name, separator = column.name, column.separator
    texts = [
        str(read_value(cell, name, numeric=False, separator=separator) or "") for cell in cells
    ]
    indices = column.values.find(texts)
    if not separator:
        known = indices < len(column.counts)
        known[known] = column.counts[indices[known]] > 0
        indices *= known
    elif new := {text for text, at in zip(texts, indices, strict=True) if text and at == UNKNOWN}:
        column = column.with_sets(sorted(new))
        indices = column.values.find(texts)
    return np.where([bool(text) for text in texts], indices, MISSING), column
