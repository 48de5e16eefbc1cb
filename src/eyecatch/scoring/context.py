"""The events' own features, for a user who is yet to be shown anything."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from eyecatch.data import Dataset, Split
from eyecatch.errors import EyecatchError, suggest

Typical = dict[str, str | float | None]


def typical_context(dataset: Dataset) -> Typical:
    """Return each column's commonest value in training, or its median."""
    columns = dataset.featurizer.event_columns
    typical: Typical = {
        c.name: c.values.lookup([c.counts.argmax()])[0] for c in columns.categorical
    }
    return typical | {column.name: column.centre for column in columns.numeric}


def context_row(
    dataset: Dataset, given: Mapping[str, object], scratch: Path
) -> tuple[Split, Typical]:
    """Return one row of no user or item, and the typical values that filled its gaps."""
    typical = typical_context(dataset)
    for name in given.keys() - typical.keys():
        raise EyecatchError(
            f'"{name}" is no feature of the events of {dataset.ref}.',
            suggest(name, typical) or "They have none, so leave the context out.",
        )
    assumed = {name: value for name, value in typical.items() if name not in given}
    if not typical:
        return replace(dataset.train, rows=np.zeros(1, dataset.train.rows.dtype)), assumed
    ids = {catalogue.name: "-" for catalogue in dataset.featurizer.catalogues}
    table = pa.Table.from_pylist([{**assumed, **given, **ids}])
    with dataset.read(table, labelled=False, scratch=scratch) as new:
        return replace(new.split, rows=np.array(new.split.rows)), assumed
