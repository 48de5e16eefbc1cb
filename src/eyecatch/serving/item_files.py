"""New items, from files like those that their dataset was made of."""

from pathlib import Path
from tempfile import TemporaryDirectory

from eyecatch.data import Dataset
from eyecatch.data.preparing.features import feature_columns
from eyecatch.data.preparing.zeros import refuse_lost_zeros_since
from eyecatch.data.reading import Column, Role, Source, connect, files_of, read_table
from eyecatch.errors import EyecatchError
from eyecatch.media import MODALITIES, TEXT, Modality, find_media, holds_vectors, read_vectors
from eyecatch.media.features import read_source
from eyecatch.media.modalities import UnreadableError
from eyecatch.scoring.top import catalogue_of
from eyecatch.serving.journal import Item


def read_items(dataset: Dataset, table: Source | None, media: dict[Modality, Path]) -> list[Item]:
    """Read a table of items, and their files: a folder, one file, or ready vectors."""
    items = {} if table is None else _read_table(dataset, table)
    spec = dataset.spec
    for modality in MODALITIES.values():
        column, place = spec.items.column(modality), media.get(modality)
        if place and holds_vectors(place):
            vectors = read_vectors(place)
            for id, row in zip(vectors.ids, vectors.read(slice(None)), strict=True):
                items.setdefault(id, Item(id)).features[modality.name, ""] = row.tobytes()
        elif column and table is not None and not spec.encoders.is_vectors(modality):
            base = place or next((each.parent for each in files_of(table)), Path())
            for item in items.values():
                if cell := item.attributes.get(column):
                    given = str(cell) if modality == TEXT else base / str(cell)
                    item.contents[modality.name] = _read(given)
        elif place:
            found = {place.stem: place} if place.is_file() else find_media(modality, place)
            for id, path in found.items():
                items.setdefault(id, Item(id)).contents[modality.name] = _read(path)
    if not items:
        raise EyecatchError("there are no items to add.", "Give --items, --images or --audio.")
    return list(items.values())


def _read_table(dataset: Dataset, table: Source) -> dict[str, Item]:
    side = dataset.spec.items
    declared = {column.name: column for column in feature_columns(side)}
    catalogue, settled = catalogue_of(dataset), dataset.settled.get("item")
    key = Column("id", side.id or catalogue.name, Role.ID, blank=False, digits=catalogue.digits)
    columns = [
        declared.get(name) or Column(f"cell{place}", name, Role.TEXT, required=False)
        for place, name in enumerate(dataset.item_table.column_names)
    ]
    with TemporaryDirectory() as scratch, connect(Path(scratch)) as db:
        layout = side.for_other_files(settled)
        loaded = read_table(db, "items", table, layout, [key, *columns], settled)
        refuse_lost_zeros_since(db, catalogue, "items", loaded.name, dataset.ref)
        rows = db.sql("FROM items i ORDER BY i.row").to_arrow_table().to_pylist()
    items: dict[str, Item] = {}
    for row in rows:
        item = Item(
            row["id"], {c.name: row[c.alias] for c in columns if c.alias not in loaded.absent}
        )
        if items.setdefault(item.id, item).attributes != item.attributes:
            raise EyecatchError(
                f'{loaded.place(row["row"])}: "{item.id}" is there twice, with other values.',
                "Keep one row for each item.",
            )
    return items


def _read(source: Path | str) -> bytes:
    try:
        return read_source(source)
    except UnreadableError as error:
        raise EyecatchError(
            f"{source} can't be read ({error}).", "Mend it or leave it out."
        ) from None
