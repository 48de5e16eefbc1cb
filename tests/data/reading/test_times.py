from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eyecatch.data.reading import Column, Layout, Role, read_table
from eyecatch.errors import EyecatchError


def micros(*fields):
    return int(datetime(*fields, tzinfo=UTC).timestamp()) * 10**6


EVENING = micros(2026, 3, 24, 18, 30)


@pytest.mark.parametrize(
    "cell",
    [
        *(str(EVENING * 1000 // scale) for scale in (10**9, 10**6, 10**3, 1)),
        f"{EVENING // 10**6}.0",
        "20260324183000",
        "2026-03-24T18:30:00Z",
        "2026-03-24 18:30:00.000",
        "2026-03-24 18:30",
        " 2026-03-24 18:30:00 ",
        "2026-03-24T20:30:00+02:00",
        "2026-03-24 15:00:00 -0330",
        "2026-03-24 18:30:00 UTC",
        "2026/3/24 18:30",
        "24.03.2026 18:30",
        "24/03/26 18:30:00",
        "3/24/2026 6:30 PM",
        "March 24, 2026 6:30 pm",
        "Tue, 24 Mar 2026 18:30:00 GMT",
        "24/Mar/2026:19:30:00 +0100",
    ],
)
def test_every_spelling_gives_the_same_instant(convert, cell):
    assert convert(Role.TIME, [cell]) == [EVENING]


@pytest.mark.parametrize("cell", ["2026-03-24", "20260324", "24-Mar-26", "3/24/2026 12:00 AM"])
def test_a_date_is_its_midnight(convert, cell):
    assert convert(Role.TIME, [cell]) == [micros(2026, 3, 24)]


def test_typed_times_give_the_same_instants(read, tmp_path):
    table = pa.table(
        {
            "zoned": pa.array([EVENING * 1000], pa.timestamp("ns", "Asia/Tokyo")),
            "naive": pa.array([EVENING // 10**6], pa.timestamp("s")),
            "unix": [EVENING / 10**6 + 0.25],
            "day": [date(2026, 3, 24)],
        }
    )
    pq.write_table(table, tmp_path / "a.parquet")
    expected = [(EVENING, EVENING, EVENING + 250_000, micros(2026, 3, 24))]
    for source in (table, tmp_path / "a.parquet"):
        assert read(source, **dict.fromkeys(table.column_names, Role.TIME)) == expected


def test_a_counter_converts_alike_whatever_else_its_file_holds(convert):
    steps = convert(Role.TIME, ["-1", "0", "1", "1.5", "20260324", "90000000"])
    assert steps == sorted(set(steps))
    assert convert(Role.TIME, ["0"]) + convert(Role.TIME, ["1"]) == steps[1:3]


def test_one_row_settles_day_against_month_for_all(convert):
    assert convert(Role.TIME, ["03/04/2026", "13/04/2026"])[0] == micros(2026, 4, 3)
    assert convert(Role.TIME, ["03/04/2026", "04/13/2026"])[0] == micros(2026, 3, 4)


@pytest.mark.parametrize(
    "cells",
    [
        ["01/01/2026", "03/04/2026"],
        ["2026-01-01", "03-04-05"],
        ["13/04/2026", "04/13/2026"],
        ["2026-01-01", "2026-02-30"],
        ["2026-01-01", "2026-01-01 10:00:00 EST"],
        ["1774377000", "1774377000000"],
        ["1774377000", "soon"],
        ["0", "46105.77"],
    ],
)
def test_a_doubtful_time_asks_for_the_format(convert, cells):
    with pytest.raises(EyecatchError, match=f'(?s)line 3: .*"{cells[1]}".*time_format'):
        convert(Role.TIME, cells)


@pytest.mark.parametrize(
    ("time_format", "cell", "expected"),
    [
        ("%d/%m/%Y", "03/04/2026", micros(2026, 4, 3)),
        ("%m/%d/%Y", "03/04/26 18:30", micros(2026, 3, 4, 18, 30)),
        ("%d/%m/%Y", "2026-03-24T18:30:00Z", EVENING),
        ("%y%m%d%H", "14102100", micros(2014, 10, 21)),
        ("milliseconds", "1500", 1_500_000),
        ("spreadsheet days", "46105.7708333", EVENING),
    ],
)
def test_a_declared_format_settles_it(convert, time_format, cell, expected):
    assert convert(Role.TIME, [cell], time_format=time_format) == [expected]


def test_a_time_may_be_blank_only_in_an_optional_column(db, write):
    path = write("n,x\n1,\n2,5\n")
    with pytest.raises(EyecatchError, match='line 2: column "x" is blank'):
        read_table(db, "t", path, Layout(), [Column("x", "x", Role.TIME)])
    read_table(db, "t", path, Layout(), [Column("x", "x", Role.TIME, required=False)])
    assert db.sql("SELECT x FROM t ORDER BY row").fetchall() == [(None,), (5_000_000,)]
