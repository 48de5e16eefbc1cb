import gzip
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eyecatch.data.reading import (
    Column,
    Layout,
    Role,
    connect,
    find_files,
    original_rows,
    read_table,
)
from eyecatch.errors import EyecatchError

ROLES = {"user": Role.ID, "item": Role.ID, "price": Role.NUMBER, "clicked": Role.LABEL}
FRAME = pd.DataFrame(
    {"user": ["007", "8"], "item": [5, None], "price": [1.125, None], "clicked": [True, False]}
)
ROWS = [("007", "5", 1.125, 1), ("8", None, None, 0)]
JSON_LINES = FRAME.to_json(orient="records", lines=True)


def test_every_format_gives_the_same_rows(read, write):
    sources = [
        FRAME,
        FRAME.set_index("user"),
        FRAME.astype({"user": "category"}),
        pl.from_pandas(FRAME),
        pa.table(FRAME),
        str(write(FRAME.to_parquet(), "part-0")),
        write(JSON_LINES, "clicks.jsonl"),
        write(gzip.compress(JSON_LINES.encode()), "clicks.jsonl.gz"),
    ]
    for source in sources:
        assert read(source, Layout(decimal=","), **ROLES) == ROWS


def test_a_pandas_column_may_mix_numbers_and_text(read):
    assert read(pd.DataFrame({"x": [7, "a", None]}), x=Role.ID) == [("7",), ("a",), (None,)]


def test_json_keeps_long_ids_and_finds_late_keys(db, read, write):
    path = write('{"id": 1}\n' * 30_000 + f'\n{{"id": {10**30 + 1}, "a/b": "x"}}\n', "a.jsonl")
    assert read(path, id=Role.ID, **{"a/b": Role.TEXT})[-1] == (str(10**30 + 1), "x")
    with pytest.raises(EyecatchError, match=r"a\.jsonl, line 30002: "):
        read(path, **{"a/b": Role.NUMBER})


@pytest.mark.parametrize("line", ['{"id": 2', "[2]", "null"])
def test_a_broken_json_line_is_named(read, write, line):
    with pytest.raises(EyecatchError, match=r"a\.jsonl, line 2: "):
        read(write(f'{{"id": 1}}\n{line}\n', "a.jsonl"), id=Role.ID)


def test_several_files_are_read_by_column_name(db, write, tmp_path):
    write("user,item\na,1\nb,2\n", "day1.csv")
    write("user,item\n", "day2.csv")
    pq.write_table(pa.table({"Item": [3], "note": ["x"], "User": ["c"]}), tmp_path / "day3.parquet")
    columns = [
        Column("item", "item", Role.ID),
        Column("note", "note", Role.TEXT, required=False),
        Column("label", "clicked", Role.LABEL, required=False),
    ]
    loaded = read_table(db, "t", tmp_path / "day*", Layout(), columns)
    found = db.sql("FROM t ORDER BY row").fetchall()
    assert found == [(0, "1", None, None), (1, "2", None, None), (2, "3", "x", None)]
    assert (loaded.rows, loaded.absent) == (3, {"label"})
    assert [loaded.place(1), loaded.place(2)] == ["day1.csv, line 3", "day3.parquet, row 1"]
    assert original_rows(db, tmp_path / "day*", Layout()).read_all().to_pydict() == {
        "user": ["a", "b", "c"],
        "item": ["1", "2", "3"],
        "note": [None, None, "x"],
    }


def test_odd_paths_and_headers_are_only_text(read, write):
    write("x\nwrong\n", "it's a=1/b.csv")
    path = write('n,"a\'); ""b"" {}"\n1,right\n', "it's a=1/[b]*.csv")
    assert read(path, **{'a\'); "b" {}': Role.ID}) == [("right",)]


def test_files_are_found_in_order_and_once(write, tmp_path):
    second, first, _ = (write("", name) for name in ("b.csv", "a.csv", "._a.csv"))
    assert find_files(["*.csv", "a.csv"], tmp_path) == [first, second]
    with pytest.raises(EyecatchError, match=r'Did you mean "a\.csv"'):
        find_files(["a.cvs"], tmp_path)
    with pytest.raises(EyecatchError, match="is a folder"):
        find_files(["."], tmp_path)


def test_original_rows_are_unchanged(db, write):
    text = original_rows(db, write("a,a,\n007, 1.50,n/a\n,x,\n"), Layout()).read_all()
    assert text.column_names == ["a", "a", ""]
    assert [c.to_pylist() for c in text.columns] == [["007", ""], [" 1.50", "x"], ["n/a", ""]]
    table = pa.table({"at": pa.array([1], pa.timestamp("ns", "Asia/Tokyo")), "tags": [[1, 2]]})
    assert original_rows(db, table, Layout()).read_all() == table
    objects = original_rows(db, write(JSON_LINES, "a.jsonl"), Layout()).read_all()
    assert objects.to_pylist() == pa.table(FRAME).to_pylist()


@pytest.fixture
def own_db(tmp_path):
    with connect(tmp_path / "scratch") as db:
        yield db


def test_a_table_larger_than_memory_keeps_its_order_in_two_streams(tmp_path, own_db):
    db, rows, path = own_db, 1_000_000, tmp_path / "big.csv"
    db.execute(f"COPY (SELECT range AS n, md5(n::TEXT) || n AS x FROM range({rows})) TO '{path}'")
    db.execute("SET memory_limit = '100MB'; SET threads = 2; SET preserve_insertion_order = false")
    columns = [Column("n", "n", Role.NUMBER), Column("x", "x", Role.ID)]
    read_table(db, "t", path, Layout(), columns)
    assert db.sql("SELECT count(*) FROM t WHERE row = n").fetchall() == [(rows,)]
    other, seen = db.sql("FROM range(1000000)").to_arrow_reader(1000), 0
    for batch in original_rows(db, path, Layout()):
        assert batch["n"][0].as_py() == str(seen)
        seen += len(batch)
        next(other)
    assert seen == rows


def test_the_database_installs_nothing_and_works_in_utc(db):
    keys = ("autoinstall_known_extensions", "autoload_known_extensions", "TimeZone")
    query = "SELECT " + ", ".join(f"current_setting('{key}')" for key in keys)
    assert db.cursor().sql(query).fetchall() == [(False, False, "UTC")]


def test_importing_the_reader_loads_no_heavy_library():
    check = "assert not {'torch', 'pandas', 'polars'} & set(sys.modules)"
    subprocess.run(
        [sys.executable, "-c", f"import sys, eyecatch.data.reading; {check}"], check=True
    )
