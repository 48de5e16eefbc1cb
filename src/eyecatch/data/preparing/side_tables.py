"""The tables that describe users and items, each merged with that of the version before."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from eyecatch.data.dataset import Dataset
from eyecatch.data.featurizer import Catalogue
from eyecatch.data.preparing.features import feature_columns
from eyecatch.data.preparing.inputs import Inputs
from eyecatch.data.preparing.queries import Database, one_row, stream
from eyecatch.data.reading import Column, Role, fold, original_rows, read_table
from eyecatch.data.spec import Spec
from eyecatch.data.storage import open_table, write_table
from eyecatch.errors import EyecatchError
from eyecatch.media import TEXT


@dataclass(frozen=True)
class SideTable:
    """What was loaded."""

    name: str
    """Of its files."""
    headers: list[str]
    """Of every plain column, declared or not. Their text is in `cell0`, `cell1` and so on."""


def load_side_table(db: Database, inputs: Inputs, catalogue: Catalogue) -> SideTable:
    """Create the table `<role>_given`, with one row for each `id`."""
    spec, role = inputs.spec, catalogue.role
    side, source = spec.side(role), inputs.tables[role]
    layout = inputs.layout(side, role)
    declared = [
        Column("id", side.id or catalogue.name, Role.ID, blank=False, digits=catalogue.digits)
    ]
    declared += feature_columns(side)
    for modality in spec.modalities if role == "item" else []:
        if (column := spec.items.column(modality)) and not spec.encoders.is_vectors(modality):
            kind = Role.TEXT if modality == TEXT else Role.CATEGORY
            declared.append(Column(modality.name, column, kind))
    header = original_rows(db, source, layout).schema
    names = [field.name for field in header if _is_plain(field, header)]
    cells = [Column(f"cell{i}", name, Role.TEXT, required=False) for i, name in enumerate(names)]

    # A day may bring no new product.
    columns, settled, later = declared + cells, inputs.settled.get(role), bool(inputs.earlier)
    loaded = read_table(db, "side", source, layout, columns, settled, may_be_empty=later)
    inputs.settled[role] = loaded.settled
    differs = " OR ".join(f"a.{each.alias} IS DISTINCT FROM b.{each.alias}" for each in declared)
    conflict = f"""
        SELECT a.id, a.row, b.row FROM side a JOIN side b ON a.id = b.id
        WHERE a.row IN (SELECT min(s.row) FROM side s GROUP BY id HAVING count(*) > 1)
        AND ({differs}) ORDER BY b.row LIMIT 1
    """
    if found := one_row(db, conflict):
        repeated, first, second = found
        raise EyecatchError(
            f'{loaded.place(second)}: the {role} "{repeated}" is already at '
            f"{loaded.place(first)}, with other values.",
            f"Keep one row for each {role}.",
        )
    merged = ", ".join(f'min(s.{each.alias}) AS "{each.alias}"' for each in declared[1:] + cells)
    db.execute(f"CREATE TABLE {role}_given AS SELECT id, {merged} FROM side s GROUP BY id")
    db.execute("DROP TABLE side")
    return SideTable(loaded.name, names)


def write_side_table(
    db: Database,
    spec: Spec,
    catalogue: Catalogue,
    given: SideTable | None,
    folder: Path,
    earlier: Path | None,
) -> None:
    """Store the table in the version's `folder`. A given row replaces that in `earlier`."""
    role = catalogue.role
    merge_attributes(db, spec, role, earlier, given=bool(given))
    write_table(_attributes_path(role, folder), stream(db, f"FROM {role}_table ORDER BY id"))
    _write_cells(db, catalogue, given, folder, earlier)


def merge_attributes(
    db: Database, spec: Spec, role: str, earlier: Path | None, *, given: bool
) -> None:
    """Create the view `<role>_table`: the `id` and the features of all that are described."""
    aliases = ", ".join(["id", *(column.alias for column in feature_columns(spec.side(role)))])
    selects = [f"SELECT {aliases} FROM {role}_given"] * given
    if earlier:
        db.register(f"{role}_stored", open_table(_attributes_path(role, earlier)))
        selects.append(f"FROM {role}_stored" + f" ANTI JOIN {role}_given USING (id)" * given)
    db.execute(f"CREATE VIEW {role}_table AS {' UNION ALL '.join(selects)}")


def _write_cells(
    db: Database, catalogue: Catalogue, given: SideTable | None, folder: Path, earlier: Path | None
) -> None:
    """Store every column as text, with a row for each catalogue index."""
    db.register("ids", catalogue.ids.table())
    cells: dict[str, str] = {}
    joins = ""
    if earlier:
        stored = open_table(_cells_path(catalogue, earlier))
        cells = {header: f"old.cell{i}" for i, header in enumerate(stored.column_names)}
        stored = stored.rename_columns([f"cell{i}" for i in range(len(cells))])
        db.register("old_cells", stored.append_column("index", [np.arange(len(stored))]))
        joins += " LEFT JOIN old_cells old ON old.index = i.index"
    if given:
        spellings = {fold(header): header for header in cells if header not in given.headers}
        for i, header in enumerate(given.headers):
            known = header if header in cells else spellings.get(fold(header), header)
            cells[known] = f"if(s.id IS NULL, {cells.get(known, 'NULL')}, s.cell{i})"
        joins += f" LEFT JOIN {catalogue.role}_given s ON s.id = i.text"
    query = f"""
        SELECT {", ".join(cells.values())} FROM (FROM ids UNION ALL SELECT 0, NULL) i {joins}
        ORDER BY i.index
    """
    batches = (batch.rename_columns(list(cells)) for batch in stream(db, query))
    schema = pa.schema((header, pa.string()) for header in cells)
    write_table(_cells_path(catalogue, folder), pa.RecordBatchReader.from_batches(schema, batches))


def open_cells(catalogue: Catalogue, folder: Path) -> dict[str, pa.ChunkedArray]:
    """Map the stored text of a side table, if any. `brand` also goes by `item.brand`."""
    path = _cells_path(catalogue, folder)
    table = open_table(path) if path.exists() else pa.table({})
    return {
        name: cells
        for header, cells in zip(table.column_names, table.columns, strict=True)
        for name in (header.strip(), f"{catalogue.role}.{header.strip()}")
    }


def typed_item_table(dataset: Dataset) -> pa.Table:
    """Return the items' cells as text, but for declared features, which are as they were read."""
    items, side = dataset.featurizer.items, dataset.spec.items
    if not items or not side.path:
        return pa.table({})
    cells = open_table(_cells_path(items, dataset.folder))
    columns = {name.strip(): each for name, each in zip(cells.column_names, cells, strict=True)}
    attributes = open_table(_attributes_path("item", dataset.folder))
    places = np.full(len(cells), -1)
    places[items.ids.indices(attributes["id"])] = np.arange(len(attributes))
    declared = attributes.take(pa.array(places, mask=places < 0))
    return pa.table(columns | {each.name: declared[each.alias] for each in feature_columns(side)})


def _cells_path(catalogue: Catalogue, folder: Path) -> Path:
    return folder / f"{catalogue.role}s.arrow"


def _attributes_path(role: str, folder: Path) -> Path:
    return folder / f"{role}-attributes.arrow"


def _is_plain(field: pa.Field, header: pa.Schema) -> bool:
    """Tell whether a column has a name of its own, and values that can be shown as text."""
    binary = field.type in (pa.binary(), pa.large_binary())
    unique = header.names.count(field.name) == 1
    return bool(field.name) and unique and not binary and not pa.types.is_nested(field.type)
