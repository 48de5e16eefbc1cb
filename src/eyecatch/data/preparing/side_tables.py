"""The tables that describe users and items, loaded as `user_table` and `item_table`."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from eyecatch.data.featurizer import Catalogue
from eyecatch.data.preparing.features import feature_columns
from eyecatch.data.preparing.queries import Database, one_row, stream
from eyecatch.data.reading import Column, Role, find_files, original_rows, read_table
from eyecatch.data.spec import Spec
from eyecatch.data.storage import open_table, write_table
from eyecatch.errors import EyecatchError


@dataclass(frozen=True)
class SideTable:
    """What was loaded."""

    name: str
    """Of its files."""
    headers: list[str]
    """Of every plain column, declared or not. Their text is in `cell0`, `cell1` and so on."""


def load_side_table(db: Database, spec: Spec, catalogue: Catalogue) -> SideTable:
    """Create the table `<role>_table`, with one row for each `id`."""
    role, side = catalogue.role, spec.side(catalogue.role)
    files = find_files(side.path or [], spec.base)
    declared = [Column("id", side.id or catalogue.name, Role.ID, blank=False)]
    declared += feature_columns(side)
    if side.text:
        declared.append(Column("text", side.text, Role.TEXT))
    if role == "item" and spec.items.image_column:
        declared.append(Column("image", spec.items.image_column, Role.CATEGORY))
    header = original_rows(db, files, side).schema
    names = [field.name for field in header if _is_plain(field, header)]
    cells = [Column(f"cell{i}", name, Role.TEXT, required=False) for i, name in enumerate(names)]

    loaded = read_table(db, "side", files, side, declared + cells)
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
    db.execute(f"CREATE TABLE {role}_table AS SELECT id, {merged} FROM side s GROUP BY id")
    db.execute("DROP TABLE side")
    return SideTable(loaded.name, names)


def write_cells(db: Database, catalogue: Catalogue, table: SideTable, folder: Path) -> None:
    """Store the table as text, with a row for each catalogue index, in the dataset's `folder`."""
    db.register("ids", catalogue.ids.table())
    cells = ", ".join(f"s.cell{i}" for i in range(len(table.headers)))
    query = f"""
        SELECT {cells} FROM (FROM ids UNION ALL SELECT 0, NULL) i
        LEFT JOIN {catalogue.role}_table s ON s.id = i.text ORDER BY i.index
    """
    batches = (batch.rename_columns(table.headers) for batch in stream(db, query))
    schema = pa.schema((header, pa.string()) for header in table.headers)
    write_table(_cells_path(catalogue, folder), pa.RecordBatchReader.from_batches(schema, batches))


def open_cells(catalogue: Catalogue, folder: Path) -> dict[str, pa.ChunkedArray]:
    """Map what `write_cells` stored, if anything. `brand` also goes by `item.brand`."""
    path = _cells_path(catalogue, folder)
    table = open_table(path) if path.exists() else pa.table({})
    return {
        name: cells
        for header, cells in zip(table.column_names, table.columns, strict=True)
        for name in (header.strip(), f"{catalogue.role}.{header.strip()}")
    }


def _cells_path(catalogue: Catalogue, folder: Path) -> Path:
    return folder / f"{catalogue.role}s.arrow"


def _is_plain(field: pa.Field, header: pa.Schema) -> bool:
    """Tell whether a column has a name of its own, and values that can be shown as text."""
    binary = field.type in (pa.binary(), pa.large_binary())
    unique = header.names.count(field.name) == 1
    return bool(field.name) and unique and not binary and not pa.types.is_nested(field.type)
