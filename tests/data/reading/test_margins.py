import gzip

import pytest

from eyecatch import EyecatchError
from eyecatch.data.reading import Column, Layout, Role, first_rows, read_table

ROLES = {"item": Role.ID, "price": Role.NUMBER}
HEADER, ROWS = "item,brand,price,stock\n", "a,x,1.5,1\nb,y,2,2\nc,x,3,3\nd,z,4,4\n"
CLEAN = [("a", 1.5), ("b", 2), ("c", 3), ("d", 4)]
UNITS = "id,name,EUR,pieces\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("totals", ["Total,,10.5,10", ",SUMME:,10.5,", "合计,4,10.5,10"])
def test_a_row_of_totals_is_named_and_a_key_leaves_it_out(read, write, totals, pack):
    path = write(pack(f"{HEADER}{ROWS}{totals}\n\n".encode()))
    with pytest.raises(EyecatchError, match=r"(?s)line 6: .* totals.*skip_last = 1"):
        read(path, **ROLES)
    assert read(path, Layout(skip_last=1), **ROLES) == CLEAN
    assert len(read(path, Layout(skip_last=0), **ROLES)) == 5


def test_totals_are_found_at_the_end_of_a_long_file_and_in_a_short_preview(read, write, db):
    with pytest.raises(EyecatchError, match="line 40002"):
        read(write(f"{HEADER}{ROWS * 10_000}Total,,1,1"), **ROLES)
    with pytest.raises(EyecatchError, match="totals"):
        first_rows(db, write(f"{HEADER}{ROWS}Total,,1,1"), Layout())


@pytest.mark.parametrize("last", ["total,oil,5,5", "Total,7,1,1"])
def test_an_item_may_be_called_total(read, write, last):
    assert len(read(write(f"{HEADER}{ROWS.replace('x', '9')}{last}"), **ROLES)) == 5


def test_notes_below_the_table_are_left_out_when_told(read, write):
    path = write(f"{HEADER}{ROWS}Total,,10.5,10\n\nExported on Monday\n")
    with pytest.raises(EyecatchError, match=r"(?s)line 8: this row has 1 cell.*skip_last"):
        read(path, **ROLES)
    with pytest.raises(EyecatchError, match="skip_last = 2"):
        read(path, Layout(skip_last=1), **ROLES)
    assert read(path, Layout(skip_last=2), **ROLES) == CLEAN


@pytest.mark.parametrize("units", [UNITS, ",,EUR,\n"])
def test_a_row_of_units_is_named_and_a_key_leaves_it_out(read, write, units):
    with pytest.raises(EyecatchError, match=r"(?s)line 2: .*units.*skip_first = 1"):
        read(path := write(HEADER + units + ROWS), **ROLES)
    assert read(path, Layout(skip_first=1), **ROLES) == CLEAN


@pytest.fixture
def later(db, write):
    """Return the layout of the files after one with these rows around its data."""

    def later(top="", bottom=""):
        layout = Layout(skip_first=top.count("\n"), skip_last=bottom.count("\n"))
        source, columns = write(HEADER + top + ROWS + bottom), [Column("id", "item", Role.ID)]
        return layout.for_other_files(read_table(db, "first", source, layout, columns).settled)

    return later


@pytest.mark.parametrize("top", [UNITS, "id,name,0/1,pieces\n"])
@pytest.mark.parametrize(
    "bottom", ["Total,,10.5,10\nAverage,,2,2\n", ",,10,10\n", "Totals for May,,1,1\n", "4 rows\n"]
)
def test_a_later_file_loses_only_rows_like_those_left_out(read, write, later, top, bottom):
    layout, changed = later(top, bottom), bottom.replace("1", "7").replace("May", "June")
    for text in (top + ROWS + changed, top + ROWS, ROWS + changed, ROWS):
        assert read(write(HEADER + text), layout, **ROLES) == CLEAN


def test_a_later_file_keeps_odd_rows_and_reports_what_it_left_out(read, write, later, capsys):
    layout, rows = later(UNITS, "Total,,10.5,10\n"), "1,2,3,4\n" * 4
    for text in (f"GIFT,x,XL,\n{rows}", f"{rows}suma,2,1,1"):
        assert len(read(write(HEADER + text), layout, item=Role.ID)) == 5
    with pytest.raises(EyecatchError, match="line 6: this row has 3 cells"):
        read(write(f"{HEADER}{ROWS}e,x,1"), layout, **ROLES)
    assert not capsys.readouterr().err
    assert read(write(f"{HEADER}{ROWS}Sum,,11,10"), layout, **ROLES) == CLEAN
    assert "Sum" in capsys.readouterr().err


def test_a_total_that_counts_the_rows_is_named(read, write):
    with pytest.raises(EyecatchError, match=r"line 202: .* totals"):
        read(write("user,item\n" + "u,7\n" * 200 + "Total,200"), item=Role.ID)


def test_a_line_or_a_width_past_its_limit_is_refused(read, write):
    with pytest.raises(EyecatchError, match="line 2: it is over the limit"):
        read(write(HEADER + "x" * (17 << 20)), **ROLES)
    with pytest.raises(EyecatchError, match="10,001 columns"):
        read(write(",".join(f"c{n}" for n in range(10_001))), **ROLES)
