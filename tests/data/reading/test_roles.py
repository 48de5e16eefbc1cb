from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from eyecatch.data.reading import Column, Layout, Role, read_table
from eyecatch.errors import EyecatchError


def test_ids_are_kept_exactly(convert):
    ids = ["007", "7", "7.0", "1e5", "NA", "null", "9007199254740993", "1" * 40, "顧客", "o'b"]
    assert convert(Role.ID, ids) == ids


def test_ids_lose_their_padding_and_blanks_are_null(convert):
    assert convert(Role.ID, [" a b", "é\xa0", "c\t", "", " "]) == ["a b", "é", "c", None, None]


@pytest.mark.parametrize(
    "kind", [pa.int16(), pa.uint64(), pa.float32(), pa.float64(), pa.string(), pa.binary()]
)
def test_a_typed_id_matches_the_same_id_as_text(read, kind):
    ids = pa.array(["196", None, "0"]).cast(kind)
    assert read(pa.table({"x": ids}), x=Role.ID) == [("196",), (None,), ("0",)]


def test_whole_decimals_and_large_floats_are_ids_without_a_fraction(read):
    table = pa.table({"x": [Decimal("12.00"), None], "y": [1e15, float("nan")]})
    assert read(table, x=Role.ID, y=Role.ID) == [("12", "1000000000000000"), (None, None)]


def test_a_float_id_that_lost_digits_is_refused(read):
    with pytest.raises(EyecatchError, match=r"row 2: .* lost its last digits"):
        read(pd.DataFrame({"x": [1.0, 2.0**60]}), x=Role.ID)


def test_categories_are_the_same_from_a_frame_and_from_its_csv(read, write):
    frame = pd.DataFrame({"a": [1, None, 20], "b": [True, False, True], "c": [0.5, 1.0, 2.25]})
    roles = dict.fromkeys("abc", Role.CATEGORY)
    expected = [("1", "true", "0.5"), (None, "false", "1"), ("20", "true", "2.25")]
    assert read(frame, **roles) == read(write(frame.to_csv()), **roles) == expected


def test_missing_categories_are_null(convert):
    assert convert(Role.CATEGORY, ["", "n/a", "NULL", "none"]) == [None, None, None, "none"]


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1.5", " -2 ", "1e3", ".5", "1.234"], ",", [1.5, -2, 1000, 0.5, 1.234]),
        (["", "n/a", "NaN", "inf", "-Infinity", "1e999", "3"], ",", [None] * 6 + [3]),
        (["-", "None", "3"], ",", [None, None, 3]),
        (["", ""], ",", [None, None]),
        (["1,234.5", "1,234", "1,23,456"], ",", [1234.5, 1234, 123456]),
        (["1,234", "2,5"], ",", [1.234, 2.5]),
        (["1.234", "1.234,5", "1\u202f000"], ";", [1234, 1234.5, 1000]),
        (["1.234", "0.125"], ";", [1.234, 0.125]),
        (["1'234.5", "\N{MINUS SIGN}3"], ";", [1234.5, -3]),
    ],
)
def test_numbers_are_read_in_their_usual_spellings(convert, cells, separator, expected):
    assert convert(Role.NUMBER, cells, separator) == expected


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1.234", ";")])
def test_a_number_that_reads_two_ways_needs_the_decimal_mark(convert, cell, separator):
    with pytest.raises(EyecatchError, match=r"(?s)line 3: .*decimal ="):
        convert(Role.NUMBER, ["7", cell], separator)
    for mark in ".,":
        expected = 1.234 if mark in cell else 1234
        assert convert(Role.NUMBER, [cell], separator, decimal=mark) == [expected]


@pytest.mark.parametrize("cell", ["12 EUR", "1_000", "0x10", "1.2.3", "5%", "2,5"])
def test_what_is_no_number_is_refused_with_its_line(convert, cell):
    with pytest.raises(EyecatchError, match=f'clicks.csv, line 3: column "x" .* "{cell}"'):
        convert(Role.NUMBER, ["1.5", cell])


@pytest.mark.parametrize(
    "cells", [("1", "0"), ("1", "-1"), ("True", "FALSE"), (" yes", "No"), ("1.0", "0.00")]
)
def test_labels_are_read_in_their_usual_spellings(convert, cells):
    assert convert(Role.LABEL, cells) == [1, 0]


@pytest.mark.parametrize("values", [[True, False], [1.0, -0.0], [1, -1]])
def test_typed_labels_are_read(read, values):
    assert read(pa.table({"x": values}), x=Role.LABEL) == [(1,), (0,)]


@pytest.mark.parametrize("cell", ["4", "10", "0.5", "maybe", "-1"])
def test_other_labels_point_to_positive_from(convert, cell):
    with pytest.raises(EyecatchError, match=r"(?s)line 4: .*positive_from"):
        convert(Role.LABEL, ["1", "0", cell])


def test_splits_are_read_in_their_usual_spellings(convert):
    assert convert(Role.SPLIT, ["Train", "val", "dev", "validation", "TEST"]) == [0, 1, 1, 1, 2]
    with pytest.raises(EyecatchError, match=r'line 3: .* "trian"'):
        convert(Role.SPLIT, ["train", "trian"])


@pytest.mark.parametrize(("role", "cell"), [(Role.ID, " "), (Role.LABEL, "n/a"), (Role.NUMBER, "")])
def test_a_blank_is_refused_where_a_value_is_needed(db, write, role, cell):
    path = write(f"n,x\n1,1\n2,{cell}\n")
    with pytest.raises(EyecatchError, match='line 3: column "x"'):
        read_table(db, "t", path, Layout(), [Column("x", "x", role, blank=False)])


def test_a_column_of_lists_is_refused(read):
    with pytest.raises(EyecatchError, match='"x" holds a list'):
        read(pa.table({"x": [[1, 2]]}), x=Role.CATEGORY)
