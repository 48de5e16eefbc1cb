"""Which items may be recommended."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from eyecatch.data import Dataset
from eyecatch.data.reading import category_of, trim
from eyecatch.data.values import read_value
from eyecatch.data.vocabulary import UNKNOWN
from eyecatch.errors import EyecatchError, suggest
from eyecatch.scoring.queries import Ids
from eyecatch.scoring.top import catalogue_of

BOUNDS = {"min": pc.greater_equal, "max": pc.less_equal}


def id_of(value: object) -> str:
    """Return an id as the reader does: its exact text, trimmed."""
    if type(value) is str:
        return trim(value)
    return trim(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def listed(values: object) -> list[object]:
    """Take a lone value for a list of one, and any collection, an array too, for a list."""
    if isinstance(values, list):
        return values
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    return [each.as_py() if isinstance(each, pa.Scalar) else each for each in values]


class Filters(NamedTuple):
    """An item must pass all of them."""

    allow: Iterable[object] | None = None
    deny: Iterable[object] | None = None
    where: Mapping[str, object] | None = None
    """By column of the item table: a value, a list of values, or `{"min": ..., "max": ...}`."""

    def items(self, dataset: Dataset) -> Ids | None:
        """Return the catalogue indices that pass, in order, or `None` for all."""
        if self.allow is None and self.deny is None and not self.where:
            return None
        ids = catalogue_of(dataset).ids
        passing = np.full(len(ids), self.allow is None)
        for given, passes in ((self.allow, True), (self.deny, False)):
            if given is not None:
                passing[ids.find(map(id_of, listed(given)))] = passes
        passing[UNKNOWN] = False
        for name, wanted in (self.where or {}).items():
            passing &= _matches(dataset, name, wanted)
        return np.flatnonzero(passing)


def _matches(dataset: Dataset, name: str, wanted: object) -> NDArray[np.bool_]:
    table, side = dataset.item_table, dataset.spec.items
    if name not in table.column_names:
        raise EyecatchError(
            f'where: the items have no column "{name}".',
            suggest(name, table.column_names) or "Filters need a table under [items].",
        )
    cells = table[name]
    if isinstance(wanted, Mapping):
        return _within(cells, name, wanted)
    values = listed(wanted)
    if name in side.numeric:
        numbers = [read_value(value, name, numeric=True, separator=None) for value in values]
        return np.asarray(pc.is_in(cells, pa.array(numbers, pa.float64())))
    texts = pa.array([category_of(value) for value in values], pa.string())
    if name in side.multi_valued:
        lists = pc.split_pattern(cells.combine_chunks(), side.value_separator)
        owners = pc.list_parent_indices(lists).filter(pc.is_in(lists.flatten(), texts))
        return np.bincount(owners, minlength=len(cells)) > 0
    if name not in side.categorical:
        # Cells of a column with no role are as they were written, as "True" or "1.0".
        spelled = [
            each for each in cells.unique().to_pylist() if category_of(each) in texts.to_pylist()
        ]
        texts = pa.array(spelled, pa.string())
    return np.asarray(pc.is_in(cells, texts))


def _within(cells: pa.ChunkedArray, name: str, bounds: Mapping[str, object]) -> NDArray[np.bool_]:
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        raise EyecatchError(
            f'where: "{name}" holds more than plain numbers, so it has no min or max.',
            "Give its values, or list it under numeric and add the dataset again.",
        ) from None
    passing = np.asarray(numbers.is_valid())
    for key, bound in bounds.items():
        if key not in BOUNDS:
            raise EyecatchError(f'where: "{name}" has the bound "{key}".', "Use min and max.")
        if (number := read_value(bound, name, numeric=True, separator=None)) is not None:
            passing = passing & np.asarray(BOUNDS[key](numbers, number).fill_null(False))
    return passing
