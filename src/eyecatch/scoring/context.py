"""The events' own features, for a user who is yet to be shown anything."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eyecatch.data import Dataset, Split
from eyecatch.data.storage import altered
from eyecatch.data.values import Value, encode_values

Context = Mapping[str, object]


def typical_context(dataset: Dataset) -> dict[str, Value]:
    """Return each column's commonest value in training, or its median."""
    columns = dataset.featurizer.event_columns
    commonest = {c.name: c.values.lookup([c.counts.argmax()])[0] for c in columns.categorical}
    return {**commonest, **{column.name: column.centre for column in columns.numeric}}


def context_row(dataset: Dataset, context: Context) -> Split:
    """Return one row, of no user and no item."""
    featurizer, rows = dataset.featurizer, np.zeros(1, dataset.train.rows.dtype)
    rows["categorical"], rows["numeric"], columns = encode_values(
        featurizer.event_columns, [context]
    )
    return replace(dataset.train, rows=rows, featurizer=altered(featurizer, event_columns=columns))
