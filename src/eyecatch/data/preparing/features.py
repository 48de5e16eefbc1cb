"""Reads, fits and encodes the feature columns of any table: events, users or items."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from eyecatch.data.columns import Columns, NumericColumn
from eyecatch.data.events_spec import FeatureTable
from eyecatch.data.preparing.queries import Database, one_row, stream
from eyecatch.data.reading import Column, Role
from eyecatch.data.storage import Rows, write_table
from eyecatch.data.vocabulary import MISSING, UNKNOWN, Vocabulary

SAMPLED_ROWS = 100_000
SLICE = 50
MOST_JOINS = 40
"""Joins can spill to disk, but planning a long chain of them takes cubic time."""


def feature_columns(table: FeatureTable) -> list[Column]:
    """List a table's features, under the aliases `c0`, `c1`... and `n0`, `n1`..."""
    return [
        *(Column(f"c{i}", name, Role.CATEGORY) for i, name in enumerate(table.categorical)),
        *(
            Column(f"c{i}", name, Role.CATEGORIES, separator=table.value_separator)
            for i, name in enumerate(table.multi_valued, len(table.categorical))
        ),
        *(Column(f"n{i}", name, Role.NUMBER) for i, name in enumerate(table.numeric)),
    ]


def write_vocabulary(
    db: Database, vocabulary: Vocabulary, texts: str, earlier: Vocabulary | None, fewest: int = 1
) -> None:
    """Number the distinct texts of a query of `(text, split)`, after those of `earlier`.

    They go by their first split, so that those which training saw are always the first ones, and
    then by text, so that row order has no say. That split must have one `fewest` times.
    """
    query = f"SELECT t.text, min(t.split) AS split FROM ({texts}) t(text, split) GROUP BY ALL"
    if fewest > 1:
        counts = f"SELECT t.text, t.split, count(*) AS n FROM ({texts}) t(text, split) GROUP BY ALL"
        query = f"""SELECT c.text, min(c.split) AS split FROM ({counts}) c
            GROUP BY ALL HAVING arg_min(c.n, c.split) >= {fewest}"""
    query = f"SELECT n.text FROM ({query}) n"
    if earlier:
        db.register("numbered", earlier.table())
        query += " ANTI JOIN numbered ON numbered.text = n.text"
    query += " WHERE n.text IS NOT NULL ORDER BY n.split, n.text"
    write_table(vocabulary.path, stream(db, query), earlier.path if earlier else None)


def fit_columns(
    db: Database,
    table: FeatureTable,
    rows: str,
    key: str,
    folder: Path,
    earlier: Columns | None,
    name_of: Callable[[str], str] = str,
    fewest: int = 1,
) -> None:
    """Fit vocabularies and scaling on the SQL table `rows`, which has a `split`, and store them.

    Those of `earlier` stay as they are, but for new values. A row with no split is in no event.
    """
    numeric = earlier.numeric if earlier else _fit_numbers(db, table, rows, key, name_of)
    separators = {name_of(name): table.value_separator for name in table.multi_valued}
    columns = Columns.create(folder, [*map(name_of, table.categories)], numeric, separators)
    source, aliases = rows, [f"c{i}" for i in range(len(columns.categorical))]
    for i, column in enumerate(columns.categorical):
        # A query of one column is planned for all of its table's, so a wide one goes in slices.
        if len(aliases) > SLICE and not i % SLICE:
            source, listed = "sliced", ", ".join(aliases[i : i + SLICE])
            db.execute(f"CREATE OR REPLACE TABLE sliced AS SELECT split, {listed} FROM {rows}")
        before = earlier.categorical[i].values if earlier else None
        # A set that no event has may yet be made of values that training saw.
        met = "true" if column.separator else "t.split IS NOT NULL"
        texts = f"SELECT c{i}, split FROM {source} t WHERE {met}"
        write_vocabulary(db, column.values, texts, before, 1 if column.separator else fewest)
    db.execute("DROP TABLE IF EXISTS sliced")


def _fit_numbers(
    db: Database, table: FeatureTable, rows: str, key: str, name_of: Callable[[str], str]
) -> list[NumericColumn]:
    """Scale on a sample of the training rows.

    `key` is a column that, with the numbers, tells most rows apart. It picks the sample, which is
    then the same in any row order.
    """
    if not (aliases := [f"n{i}" for i in range(len(table.numeric))]):
        return []
    training, listed = f"FROM {rows} t WHERE t.split = 0", ", ".join(aliases)
    ranges = ", ".join(f"coalesce(max({alias}) / 2 - min({alias}) / 2, 0)" for alias in aliases)
    count, *extents = one_row(db, f"SELECT count(*), {ranges} {training}")
    sampled = f"hash(t.{key}, {listed}) % {count // SAMPLED_ROWS + 1} = 0"
    sample = stream(db, f"SELECT {listed} {training} AND {sampled}").read_all()
    return [
        NumericColumn.fit(name_of(name), values.to_numpy(), extent)
        for name, values, extent in zip(table.numeric, sample, extents, strict=True)
    ]


class Encoding:
    """Builds a query that turns the text of the table `e` into integers."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.selects: list[str] = []
        self.joins: list[str] = []

    def look_up(self, alias: str, vocabulary: Vocabulary, blank: int) -> None:
        """Select the index of `alias`: `UNKNOWN` if the vocabulary lacks it, or else `blank`."""
        known = f"known_{alias}"
        self.db.register(known, vocabulary.table())
        if len(self.joins) < MOST_JOINS:
            self.joins.append(f"LEFT JOIN {known} ON {known}.text = e.{alias}")
            index = f"{known}.index"
        else:
            texts = f"SELECT text FROM {known} ORDER BY index"
            self.db.execute(f"CREATE OR REPLACE TYPE {known} AS ENUM ({texts})")
            index = f"enum_code(TRY_CAST(e.{alias} AS {known}))::INTEGER + {vocabulary.first}"
        fallback = f"if(e.{alias} IS NULL, {blank}, {UNKNOWN})"
        self.selects.append(f'coalesce({index}, {fallback}) AS "{alias}"')

    def add_features(self, columns: Columns) -> None:
        for i, column in enumerate(columns.categorical):
            self.look_up(f"c{i}", column.values, blank=MISSING)
        self.selects += [f"e.n{i}" for i in range(len(columns.numeric))]

    def query(self, table: str) -> str:
        return f"SELECT {', '.join(self.selects)} FROM {table} e {' '.join(self.joins)}"


def fill_features(rows: Rows, batch: pa.RecordBatch, columns: Columns) -> None:
    """Set the fields `categorical` and `numeric` from what `Encoding.add_features` selected."""
    for i in range(len(columns.categorical)):
        rows["categorical"][:, i] = batch[f"c{i}"].to_numpy()
    for i, column in enumerate(columns.numeric):
        rows["numeric"][:, i] = column.scale(np.asarray(batch[f"n{i}"], np.float64))
