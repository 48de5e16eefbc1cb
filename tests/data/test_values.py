"""A request's values are read as a file's cells are."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from eyecatch.data.reading import (
    Column,
    Layout,
    Role,
    categories_of,
    category_of,
    connect,
    read_table,
)

PIECES = [
    "a",
    "B",
    " ",
    "\t",
    "\xa0",
    "\u200b",
    "\u2003",
    "|",
    "-",
    "1",
    "٣",
    ".0",
    "NA",
    "True",
    "é",
]


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), min_size=20, max_size=40)
)
def test_a_value_is_spelled_as_the_reader_spells_its_cell(tmp_path_factory, cells):
    columns = [
        Column("one", "x", Role.CATEGORY),
        Column("several", "x", Role.CATEGORIES, separator="|"),
    ]
    with connect(tmp_path_factory.getbasetemp()) as db:
        read_table(db, "t", pa.table({"x": cells}), Layout(), columns)
        read = db.sql("SELECT one, several FROM t ORDER BY t.row").fetchall()
    assert read == [(category_of(cell), categories_of(cell, "|")) for cell in cells]
