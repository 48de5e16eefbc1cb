from datetime import datetime

import pytest
from openpyxl import Workbook, load_workbook

from eyecatch import EyecatchError
from eyecatch.data.reading import Column, Layout, Role, read_table


@pytest.fixture
def book(tmp_path):
    def save(**sheets):
        (book := Workbook()).remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(path := tmp_path / "export.xlsx")
        return path

    return save


def test_cells_keep_their_values_under_a_title_and_beside_a_note(book, read):
    rows = [
        [None, "March's clicks"],
        [],
        [None, "id", "when", "size", "ok"],
        [None, "007", datetime(1970, 1, 2, 0, 0, 1), 1e-12, True, None, "check this"],
        [None, 123456789012345, datetime(1970, 1, 3), "#N/A", False],
        [None, "NA", "1970-01-04", 1.234, 1],
    ]
    roles = {"id": Role.ID, "when": Role.TIME, "size": Role.NUMBER, "ok": Role.LABEL}
    assert read(book(empty=[], clicks=rows), Layout(decimal=","), **roles) == [
        ("007", 86401 * 10**6, 1e-12, 1),
        ("123456789012345", 2 * 86400 * 10**6, None, 0),
        ("NA", 3 * 86400 * 10**6, 1.234, 1),
    ]


def test_one_of_several_sheets_must_be_named(book, read):
    path = book(March=[["id"], ["a"]], April=[["id"], ["b"]])
    with pytest.raises(EyecatchError, match='sheet = "March"'):
        read(path, id=Role.ID)
    with pytest.raises(EyecatchError, match='Did you mean "April"'):
        read(path, Layout(sheet="Apri"), id=Role.ID)
    assert read(path, Layout(sheet="April"), id=Role.ID) == [("b",)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["id", "n"], ["a", 1], [], [12345678901234567890, 2]], "row 4: .* has rounded"),
        ([["id", "n"], ["a", 1], ["b", 2], ["Total", 3]], "row 4: .* totals"),
        ([], "is empty"),
    ],
)
def test_a_faulty_sheet_is_refused_by_its_row(book, read, rows, message):
    with pytest.raises(EyecatchError, match=message):
        read(book(sheet=rows), id=Role.ID)


def test_a_damaged_workbook_and_an_id_that_a_spreadsheet_rounded_are_refused(book, read, write):
    with pytest.raises(EyecatchError, match="can't be read"):
        read(write(book(sheet=[["id"]]).read_bytes()[:-100]), id=Role.ID)
    with pytest.raises(EyecatchError, match=r"line 3: .* has rounded"):
        read(write("id,n\n1e5,1\n1.00001E+18,2"), id=Role.ID)


def test_numbers_keep_their_size_whatever_the_decimal_mark_of_texts(book, read, db):
    path = book(sheet=[["price"], [1.125], ["-"], [2.375]])
    read_table(db, "t", path, Layout(), [Column("x", "price", Role.NUMBER)], {"x": ","})
    assert db.sql("SELECT x FROM t ORDER BY row").fetchall() == [(1.125,), (None,), (2.375,)]
    path, commas = book(sheet=[["price"], ["1.250"], ["1,250"], [3]]), Layout(decimal=",")
    assert read(path, commas, price=Role.NUMBER) == [(1250,), (1.25,), (3,)]
    with pytest.raises(EyecatchError, match=r'row 3: .* "1,250" as text'):
        read(book(sheet=[["price"], [2.5], ["1,250"]]), price=Role.NUMBER)


def test_a_cell_merged_downwards_counts_in_each_row(book, read):
    rows = [["user", "item"], ["u", "a"], [None, "b"], [None, "c"], ["v", "d"], [None, "e"]]
    path = book(sheet=[[], *([None, None, *row] for row in rows)])
    (merged := load_workbook(path)).active.merge_cells("C3:C4")
    merged.active.merge_cells("C6:C7")
    merged.save(path)
    assert read(path, user=Role.ID) == [("u",), ("u",), (None,), ("v",), ("v",)]


def test_a_note_far_beside_the_table_does_not_move_its_header(book, read):
    rows = [["id", "n", "rare"], ["a", 1], ["b", 2, 3, *[None] * 7, "check this"], ["c", 3]]
    assert read(book(sheet=rows), rare=Role.NUMBER) == [(None,), (3,), (None,)]


def test_a_sheet_past_the_limit_is_refused(book, read):
    (sparse := load_workbook(path := book(sheet=[["id"]]))).active["XFD1048576"] = "x"
    sparse.save(path)
    with pytest.raises(EyecatchError, match="too large"):
        read(path, id=Role.ID)
