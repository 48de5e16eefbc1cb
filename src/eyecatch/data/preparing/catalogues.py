"""Numbers every user and item, and then fits their tables on those that training saw."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.featurizer import Catalogue
from eyecatch.data.preparing.features import Encoding, fill_features, fit_columns, write_vocabulary
from eyecatch.data.preparing.queries import Database, one_row, stream
from eyecatch.data.spec import Spec
from eyecatch.data.split import row_type
from eyecatch.data.summary import Match
from eyecatch.data.vocabulary import MISSING, UNKNOWN
from eyecatch.errors import EyecatchError


def list_event_ids(db: Database, role: str) -> None:
    """Create the table `<role>_ids`, of the distinct ids in the events."""
    ids = f"SELECT DISTINCT e.{role} AS id FROM events e WHERE e.{role} IS NOT NULL"
    db.execute(f"CREATE TABLE {role}_ids AS {ids}")


def write_ids(db: Database, catalogue: Catalogue, tables: list[str]) -> None:
    """Give a catalogue index to each `id` in any of `tables`."""
    catalogue.folder.mkdir()
    write_vocabulary(db, catalogue.ids, " UNION ALL ".join(f"SELECT id FROM {t}" for t in tables))


def match_ids(db: Database, role: str, table: str, name: str, events_name: str) -> Match:
    """Count the events' ids that `table` has. `name` is what the user calls that table."""
    matched, total, ours, theirs = one_row(
        db,
        f"""
        SELECT count(t.id), count(*), min(e.id), (SELECT min(id) FROM {table})
        FROM {role}_ids e LEFT JOIN {table} t ON t.id = e.id
        """,
    )
    if not matched:
        ours, theirs = (f'ids such as "{each}"' if each else "no ids" for each in (ours, theirs))
        raise EyecatchError(
            f"no {role} of the events is in {name}: {events_name} has {ours}, and {name} has "
            f"{theirs}.",
            "Ids must match as text. Check the column, and whether leading zeros were lost.",
        )
    return Match(matched=matched, total=total)


def fit_catalogue(
    db: Database, spec: Spec, catalogue: Catalogue, counts: NDArray[np.int64]
) -> None:
    """Give a table row to each that training saw, and fit everyone's attributes on those."""
    role, side = catalogue.role, spec.side(catalogue.role)
    seen = (counts > 0) & (np.arange(len(counts)) != UNKNOWN)
    np.save(catalogue.folder / "rows.npy", (seen.cumsum() * seen).astype(np.int32))
    np.save(catalogue.folder / "counts.npy", np.r_[counts[UNKNOWN], counts[seen]])

    db.register("ids", catalogue.ids.table().append_column("seen", [seen[catalogue.ids.first :]]))
    described = f"(SELECT s.*, i.index, i.seen FROM {role}_table s JOIN ids i ON i.text = s.id)"
    training = f"FROM {described} WHERE seen"
    fit_columns(db, side, training, "id", catalogue.folder, partial(spec.feature_name, role))

    categorical = np.full((catalogue.size, len(side.categorical)), MISSING, np.int32)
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
    np.save(catalogue.folder / "categorical.npy", categorical)
    np.save(catalogue.folder / "numeric.npy", numeric)
