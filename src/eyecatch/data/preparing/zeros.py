"""Finds ids that fail to match only because one file has lost their leading zeros."""

from eyecatch.data.featurizer import Catalogue
from eyecatch.data.preparing.queries import Database, one_row
from eyecatch.errors import EyecatchError

ENOUGH_IDS = 10
"""With fewer, and a single near match, `007` and `7` may well be two ids."""


def refuse_lost_zeros(
    db: Database, catalogue: Catalogue, one: tuple[str, str], other: tuple[str, str], *, later: bool
) -> None:
    """Each side is an SQL table of `id`, and what the user calls it.

    For a file that comes `later` than its dataset, the spec can no longer be changed.
    """
    if catalogue.digits is not None:
        return
    for (short, short_name), (whole, whole_name) in ((one, other), (other, one)):
        if not one_row(db, f"SELECT 1 FROM {whole} WHERE id >= '00' AND id < '0:' LIMIT 1"):
            continue
        numbers = f"(SELECT id FROM {whole} WHERE regexp_full_match(id, '[0-9]+'))"
        count, width, widest = one_row(
            db, f"SELECT count(*), min(length(id)), max(length(id)) FROM {numbers}"
        )
        if not count or width != widest:
            continue
        lost, example = one_row(
            db,
            f"""SELECT count(*), min(s.id) FROM {short} s JOIN {numbers} w
            ON w.id = lpad(s.id, {width}, '0') WHERE length(s.id) < {width}""",
        )
        if lost > 1 or (lost and count >= ENOUGH_IDS):
            key = f"{catalogue.role}_digits"
            fix = f"Set {key} = {width} under [events] to join them, or {key} = 0 if they differ."
            raise EyecatchError(
                f'{short_name} has the {catalogue.role} "{example}" where {whole_name} has '
                f'"{example.zfill(width)}", so it seems to have lost its leading zeros.',
                f"Export the ids as the dataset has them, or add it again. {fix}" if later else fix,
            )


def refuse_lost_zeros_among(
    db: Database, catalogue: Catalogue, files: list[tuple[str, str]]
) -> None:
    """Compare two of the events' files that spell an id with and without zeros, if any do."""
    role = catalogue.role
    twins = f"""SELECT w.id, s.id FROM {role}_ids w JOIN {role}_ids s ON s.id = ltrim(w.id, '0')
        WHERE w.id >= '00' AND w.id < '0:' ORDER BY 1 LIMIT 1"""
    if files[1:] and (spellings := one_row(db, twins)):
        sides = [(f"(SELECT DISTINCT e.{role} AS id FROM {rows} e)", name) for rows, name in files]
        whole, short = (
            next(s for s in sides if db.execute(f"FROM {s[0]} WHERE id = ?", [id]).fetchone())
            for id in spellings
        )
        refuse_lost_zeros(db, catalogue, short, whole, later=False)


def refuse_lost_zeros_since(db: Database, stored: Catalogue, ids: str, name: str, ref: str) -> None:
    """Compare a later file's ids with those of the dataset `ref`."""
    db.register("stored_ids", stored.ids.table().select(["text"]).rename_columns(["id"]))
    refuse_lost_zeros(db, stored, (ids, name), ("stored_ids", ref), later=True)
