"""Numbers every user and item, and then fits the tables on those that training saw."""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.dataset import Dataset
from eyecatch.data.featurizer import Catalogue, Featurizer
from eyecatch.data.preparing.features import Encoding, fill_features, fit_columns, write_vocabulary
from eyecatch.data.preparing.id_tables import Training, fit_id_table
from eyecatch.data.preparing.queries import Database, one_row, stream
from eyecatch.data.preparing.tally import Tally
from eyecatch.data.spec import Spec
from eyecatch.data.split import row_type
from eyecatch.data.vocabulary import MISSING, UNKNOWN
from eyecatch.errors import EyecatchError


def list_event_ids(db: Database, role: str) -> None:
    """Create the table `<role>_ids`, of the distinct ids in the events."""
    ids = f"SELECT DISTINCT e.{role} AS id FROM events e WHERE e.{role} IS NOT NULL"
    db.execute(f"CREATE TABLE {role}_ids AS {ids}")


def write_ids(
    db: Database, catalogue: Catalogue, tables: list[str], earlier: Catalogue | None
) -> None:
    """Give a catalogue index to each `id` in any of `tables` that has none in `earlier`."""
    catalogue.folder.mkdir()
    ids = " UNION ALL ".join(f"SELECT id, 0 FROM {table}" for table in tables)
    write_vocabulary(db, catalogue.ids, ids, earlier.ids if earlier else None)


def refuse_no_match(db: Database, role: str, table: str, name: str, events_name: str) -> None:
    """Check that `table` has one of the events' ids. `name` is what the user calls that table."""
    if one_row(db, f"SELECT 1 FROM {role}_ids e JOIN {table} t ON t.id = e.id LIMIT 1"):
        return
    examples = one_row(db, f"SELECT min(id), (SELECT min(id) FROM {table}) FROM {role}_ids")
    ours, theirs = (f'ids such as "{each}"' if each else "no ids" for each in examples)
    raise EyecatchError(
        f"no {role} of the events is in {name}: {events_name} has {ours}, and {name} has {theirs}.",
        f"Ids must match as text. Check the column. If leading zeros were lost, set {role}_digits.",
    )


def find_described(
    db: Database, spec: Spec, featurizer: Featurizer
) -> dict[str, NDArray[np.bool_]]:
    """For each role that has a side table, tell by catalogue index who is in it."""
    described = {}
    for catalogue in featurizer.catalogues:
        if spec.side(role := catalogue.role).path:
            db.register("ids", catalogue.ids.table())
            described[role] = np.zeros(catalogue.size, np.bool_)
            for batch in stream(db, f"SELECT index FROM ids JOIN {role}_table ON id = ids.text"):
                described[role][batch["index"].to_numpy()] = True
    return described


def fit_tables(
    db: Database,
    spec: Spec,
    tally: Tally,
    in_events: dict[str, NDArray[np.bool_]],
    training: Training,
    earlier: Dataset | None,
) -> None:
    """Fit what depends on the training rows as they are stored, with their negatives.

    `tally` counts all of those rows.
    """
    featurizer = tally.featurizer
    for catalogue in featurizer.catalogues:
        counts = tally.by_index[catalogue.role]
        before = earlier.featurizer.catalogue(catalogue.role) if earlier else None
        fit_id_table(catalogue, counts, training, before)
        _fit_attributes(db, spec, catalogue, counts, in_events[catalogue.role], before)
    # No table may be shorter than in a model that can be started from.
    floors = [[MISSING + 1] * len(featurizer.categorical)]
    if earlier:
        floors.append([len(column.counts) for column in earlier.featurizer.categorical])
        lineage = [*earlier.lineage, earlier.as_ancestor()]
        floors += [ancestor.values for ancestor in lineage if ancestor.rows <= tally.rows]
    for column, counts, *sizes in zip(
        featurizer.categorical, tally.categorical(), *floors, strict=True
    ):
        np.save(column.folder / "counts.npy", counts[: max(np.flatnonzero(counts)[-1] + 1, *sizes)])


def _fit_attributes(
    db: Database,
    spec: Spec,
    catalogue: Catalogue,
    counts: NDArray[np.int64],
    in_events: NDArray[np.bool_],
    earlier: Catalogue | None,
) -> None:
    """Fit the side table's columns on those that training saw, and encode everyone's."""
    role, side, first = catalogue.role, spec.side(catalogue.role), catalogue.ids.first
    splits = pa.array((counts == 0)[first:].astype(np.int8), mask=~in_events[first:])
    db.register("ids", catalogue.ids.table().append_column("split", splits))
    described = f"(SELECT s.*, i.index, i.split FROM {role}_table s JOIN ids i ON i.text = s.id)"
    before = earlier.columns if earlier else None
    name_of = partial(spec.feature_name, role)
    fit_columns(db, side, described, "id", catalogue.folder, before, name_of)

    categorical = np.full((catalogue.size, len(side.categories)), MISSING, np.int32)
    numeric = np.full((catalogue.size, len(side.numeric)), np.nan, np.float32)
    if side.features:
        encoding = Encoding(db)
        encoding.selects.append("e.index")
        encoding.add_features(catalogue.columns)
        for batch in stream(db, encoding.query(described)):
            rows = np.empty(len(batch), row_type(catalogue.columns, rated=False))
            fill_features(rows, batch, catalogue.columns)
            indices = batch["index"].to_numpy()
            categorical[indices], numeric[indices] = rows["categorical"], rows["numeric"]
    for values in categorical.T[: len(side.categorical)]:
        untrained = np.bincount(values, counts)[values] == 0
        values[untrained & (values != MISSING)] = UNKNOWN
    np.save(catalogue.folder / "categorical.npy", categorical)
    np.save(catalogue.folder / "numeric.npy", numeric)
