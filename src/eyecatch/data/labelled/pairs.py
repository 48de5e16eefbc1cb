"""Reading pairs of texts, and storing them with each question's rows together."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eyecatch.data.labelled.dataset import LabelledSummary, rows_file
from eyecatch.data.labelled.spec import PairsSpec
from eyecatch.data.labelled.splitting import draw_splits
from eyecatch.data.reading import Column, Layout, Role, Source, connect, find_files, read_table
from eyecatch.data.split import SPLITS
from eyecatch.data.storage import CHUNK_ROWS, write_table
from eyecatch.errors import EyecatchError

COUNTS = {
    "matches": "sum(label)",
    "questions": 'count(DISTINCT "left")',
    "answered questions": 'count(DISTINCT "left") FILTER (label = 1)',
}


def read_pairs(
    db: duckdb.DuckDBPyConnection,
    source: Source,
    spec: PairsSpec,
    layout: Layout,
    *,
    labelled: bool,
    keep: str | None = None,
) -> duckdb.DuckDBPyRelation:
    """Return `row`, `left` and `right` in order, with `label` and the column `keep` as `kept`.

    Unless `labelled`, the label is never read, and a blank cell is the empty text.
    """
    columns = [
        Column(side, getattr(spec, side), Role.TEXT, blank=not labelled)
        for side in ("left", "right")
    ]
    selected = ["row", *(f"""coalesce("{c.alias}", '') AS "{c.alias}" """ for c in columns)]
    if labelled:
        graded = spec.positive_from is not None
        columns.append(
            Column("label", spec.label, Role.NUMBER if graded else Role.LABEL, blank=False)
        )
        selected.append(f"(label >= {spec.positive_from if graded else 1})::TINYINT AS label")
    if keep is not None:
        columns.append(Column("kept", keep, Role.CATEGORY))
        selected.append("kept")
    read_table(db, "given", source, layout, columns)
    return db.sql(f"SELECT {', '.join(selected)} FROM given ORDER BY row")


def build_pairs(spec: PairsSpec, base: Path, folder: Path, scratch: Path) -> LabelledSummary:
    """Write the splits' rows into `folder`."""
    with connect(scratch / "database") as db:
        db.execute('CREATE TABLE pairs ("left" TEXT, "right" TEXT, label TINYINT, split TINYINT)')
        for split, paths in spec.paths.items():
            read = read_pairs(db, find_files(paths, base), spec, spec, labelled=True)
            read.project(f'"left", "right", label, {SPLITS.index(split)}').insert_into("pairs")
        _split(db, spec)
        rows, counts = {}, {}
        for place, split in enumerate(SPLITS):
            chosen = f"FROM pairs WHERE split = {place}"
            [(rows[split], *found)] = db.sql(
                f"SELECT count(*), {', '.join(COUNTS.values())} {chosen}"
            ).fetchall()
            counts[split] = dict(zip(COUNTS, found, strict=True))
            ordered = db.sql(
                f"""SELECT dense_rank() OVER (ORDER BY "left") - 1 AS question, "left", "right",
                label {chosen} ORDER BY ALL"""
            )
            write_table(rows_file(folder, split), ordered.to_arrow_reader(CHUNK_ROWS))
        if not 0 < (matches := counts["train"]["matches"]) < rows["train"]:
            raise EyecatchError(
                f"{'every' if matches else 'no'} training pair is a match, so there is nothing to "
                "tell apart.",
                f'Give both kinds of rows, and check the column "{spec.label}".',
            )
        return LabelledSummary(rows=rows, counts=counts, warnings=_warnings(db, counts))


def _split(db: duckdb.DuckDBPyConnection, spec: PairsSpec) -> None:
    """Keep each question on one side, or validation would ask what training has answered."""
    db.execute(
        f"CREATE TABLE keyed AS SELECT {_key('left')} AS l, {_key('right')} AS r, * FROM pairs"
    )
    questions = db.sql("SELECT l, max(label) FROM keyed WHERE split = 0 GROUP BY ALL ORDER BY ALL")
    keys, answered = questions.to_arrow_table().columns
    texts, groups = keys.to_pylist(), _mirror_groups(db, keys)
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    strata = (np.bincount(members, answered.to_numpy()) > 0).astype(np.int8)
    splits = draw_splits([texts[at] for at in firsts], strata, spec, spec.paths, "left texts")
    db.register("drawn", pa.table({"text": keys, "chosen": splits[members]}))
    db.execute(
        f"UPDATE pairs SET split = chosen FROM drawn WHERE split = 0 AND {_key('left')} = text"
    )


def _key(side: str) -> str:
    """Return SQL for a text, apart from its case and the marks that end it."""
    return f"""rtrim(lower(nfc_normalize("{side}")), ' ?!.')"""


def _mirror_groups(db: duckdb.DuckDBPyConnection, keys: pa.ChunkedArray) -> NDArray[np.int32]:
    """Number questions alike where one pair has them as left and right, and another reversed."""
    # Slow to import, and only this needs them.
    from pyarrow.compute import index_in
    from scipy.sparse import coo_matrix, csgraph

    training = "(SELECT DISTINCT l, r FROM keyed WHERE split = 0)"
    mirrors = f"FROM {training} a SEMI JOIN {training} b ON a.l = b.r AND a.r = b.l"
    ends = [index_in(each, keys).to_numpy() for each in db.sql(mirrors).to_arrow_table()]
    links = coo_matrix((np.ones(len(ends[0])), tuple(ends)), (len(keys), len(keys)))
    groups: NDArray[np.int32] = csgraph.connected_components(links, directed=False)[1]
    return groups


def _warnings(db: duckdb.DuckDBPyConnection, counts: dict[str, dict[str, int]]) -> list[str]:
    warnings = [
        f"no question of {split} has an answer, so its MAP and MRR are undefined."
        for split in SPLITS
        if not counts[split]["matches"]
    ]
    asked = f"SELECT {_key('left')} AS l, {_key('right')} AS r, split FROM pairs"
    shared = f"""
        SELECT a.split, b.split, count(DISTINCT b.l)
        FROM (SELECT DISTINCT l, split FROM ({asked})) b JOIN (
            SELECT DISTINCT l, split FROM ({asked}) UNION
            SELECT m.r, m.split FROM ({asked}) m SEMI JOIN ({asked}) n ON m.l = n.r AND m.r = n.l
        ) a ON a.l = b.l AND a.split < b.split GROUP BY ALL ORDER BY ALL
    """
    return warnings + [
        f"{count:,} questions of {SPLITS[later]} are in {SPLITS[earlier]} too, "
        "which flatters a model."
        for earlier, later, count in db.sql(shared).fetchall()
    ]
