import csv
import gzip
import io
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eyecatch.data.reading import Column, Layout, Role, original_rows, read_table
from eyecatch.errors import EyecatchError

ROLES = {"user": Role.ID, "title": Role.TEXT, "clicked": Role.LABEL}
CLEAN = "user,title,clicked\n007,Café,1\n8,hat,0\n"
ROWS = [("007", "Café", 1), ("8", "hat", 0)]
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

UNTIDY = {
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in ("\t", ";", "|", "::", " , ")},
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n")},
    "mixed line ends": CLEAN.replace("1\n", "1\r\n"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "leading blank lines": "\n\n" + CLEAN,
    "empty rows": CLEAN.replace("1\n", "1\n,,\n") + ",,\n",
    "lines of spaces": CLEAN + "  \n",
    "title": 'Clicks "March"\n\n' + CLEAN,
    "padded title": "Clicks,,\n,,\n" + CLEAN,
    "comment": "# made by us, today\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "header case": CLEAN.replace("user,title", "USER, Title"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "line break in the header": '"a\nb",user,title,clicked\r\n,007,Café,1\r\n,8,hat,0\r\n',
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_file_reads_as_the_clean_one(db, read, write, form):
    path = write(UNTIDY[form])
    assert read(path, **ROLES) == ROWS
    assert original_rows(db, path, Layout()).read_all().num_rows == len(ROWS)


@reusing_files
@given(
    titles=st.lists(st.text('a1é ,;|\t"\n'), min_size=1, max_size=6),
    separator=st.sampled_from(",;"),
    end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_is_read_back(db, write, titles, separator, end, quoting):
    text, lines = io.StringIO(), []
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerow(["user", "title"])
    for user, title in enumerate(titles):
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([user, title])
    path = write(text.getvalue())
    loaded = read_table(db, "t", path, Layout(), [Column("title", "title", Role.TEXT)])
    found = db.sql("SELECT title FROM t ORDER BY row").fetchall()
    assert found == [(title.strip() or None,) for title in titles]
    assert loaded.place(len(titles) - 1) == f"clicks.csv, line {lines[-1]}"


@reusing_files
@given(st.lists(st.sampled_from([*b'a1,,\t"\n\n\r \0\xe9{']), max_size=30).map(bytes))
def test_any_bytes_give_rows_or_our_own_error(db, read, write, noise):
    for start in (b"", b"a,b\n", b"a\tb\n1\t2\n", b'{"a": 1}\n'):
        path = write(start + noise)
        with suppress(EyecatchError):
            rows = read(path, a=Role.ID)
            assert len(rows) == original_rows(db, path, Layout()).read_all().num_rows


@pytest.mark.parametrize(
    "titles", [['5" nail', "hat"], ['"Up', 'Down"'], ['"Up', "hat"], ['"Up" again', '"Down"']]
)
def test_a_bare_quote_in_a_tsv_is_text(read, write, titles):
    path = write("user\ttitle\n" + "".join(f"1\t{title}\n" for title in titles))
    assert read(path, title=Role.TEXT) == [(title,) for title in titles]


def test_a_properly_quoted_tsv_loses_its_quotes(read, write):
    path = write('"user"\t"title"\n"1"\t"5"" nail"\n"2"\t"two\nlines"\n')
    assert read(path, user=Role.ID, title=Role.TEXT) == [("1", '5" nail'), ("2", "two\nlines")]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("9,hat", "has 2 cells, but the header has 3"),
        ("9,hat,red,1", "has 4 cells"),
        ("9,hat,1,", "has 4 cells"),
        ('9,"hat,1', "opens with a quote"),
        ("user,title,clicked", "the header is here again"),
        ("Total,,17", 'holds "17"'),
    ],
)
def test_a_faulty_row_is_refused_with_its_true_line(read, write, row, problem):
    path = write(f'Report\nuser,title,clicked\n\n1,"two\nlines",0\n{row}\n2,cap,1\n')
    with pytest.raises(EyecatchError, match=f"clicks.csv, line 6: .*{problem}"):
        read(path, **ROLES)


def test_a_file_without_a_header_keeps_its_first_row(read, write):
    layout = Layout(columns=list(ROLES))
    assert read(write("007\tCafé\t1\n8\that\t0\n", "u.data"), layout, **ROLES) == ROWS
    with pytest.raises(EyecatchError, match='line 1: this row has 2 cells, but "columns" names 3'):
        read(write("007\t1\n8\t0\n"), layout, **ROLES)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(read, write, encoding):
    path = write(CLEAN.encode(encoding))
    with pytest.raises(EyecatchError, match=r"(?s)clicks.csv, line \d: .*encoding ="):
        read(path, **ROLES)
    assert read(path, Layout(encoding=encoding), **ROLES) == ROWS


def test_a_bad_byte_far_into_a_file_is_found(read, write):
    path = write(CLEAN.encode() + b"9,hat,1\n" * 20_000 + b"9,\xe9,1\n")
    with pytest.raises(EyecatchError, match="line 20004: this isn't UTF-8"):
        read(path, **ROLES)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "is empty"),
        ("user,title,clicked\n", "has no rows"),
        ("user,title,clicked,clicked\n1,a,0,1\n", 'has 2 columns named "clicked"'),
        ("user,title,clikced\n1,a,0\n", 'has no column "clicked".\nDid you mean "clikced"'),
        (gzip.compress((CLEAN + "9,hat,1\n" * 50_000).encode())[:-30], "can't be read"),
        (b"PAR1\x15\x04", "can't be read"),
        (b"PK\x03\x04", "is a zip archive, or a workbook"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_table_says_why(read, write, content, problem):
    with pytest.raises(EyecatchError, match=f"clicks.csv {problem}"):
        read(write(content), **ROLES)


@pytest.mark.parametrize(
    "layout",
    [
        Layout(columns=list(ROLES), separator="\t", encoding="latin-1"),
        Layout(separator=";", encoding="cp1252", decimal=","),
        Layout(encoding="utf-16"),
    ],
)
def test_later_files_may_be_written_alike_or_plainly(read, write, layout):
    alike = CLEAN.partition("\n")[2] if layout.columns else CLEAN
    alike = alike.replace(",", layout.separator or ",").encode(layout.encoding)
    assert read(write(alike), layout.for_other_files(), **ROLES) == ROWS
    plain = write("title,price,user\nCafé,1.125,007\n")
    found = read(plain, layout.for_other_files(), title=Role.TEXT, price=Role.NUMBER)
    assert found == [("Café", 1.125)]


def test_a_later_file_is_not_garbled_by_the_first_ones_encoding(read, write):
    with pytest.raises(EyecatchError, match="is in UTF-8"):
        read(write(CLEAN), Layout(encoding="cp1252").for_other_files(), **ROLES)


def test_a_later_comma_file_does_not_inherit_the_decimal_comma(read, write):
    layout = Layout(decimal=",").for_other_files()
    assert read(write("n;x\n1;1.250\n"), layout, x=Role.NUMBER) == [(1250,)]
    assert read(write("n,x\n1,1.250\n2,0.5\n"), layout, x=Role.NUMBER) == [(1.25,), (0.5,)]


@pytest.mark.parametrize(
    "values",
    [{"encoding": "klingon"}, {"separator": ""}, {"time_format": "dd/mm"}, {"columns": []}],
)
def test_an_impossible_layout_is_refused_by_key(values):
    with pytest.raises(EyecatchError, match=f"spec.toml: {next(iter(values))}: "):
        Layout.parse(values, "spec.toml")


def test_real_files_are_read_whole(read, real_data):
    layout = Layout(columns=["id", "title", *map(str, range(22))], encoding="latin-1")
    films = dict(read(real_data / "ml-100k/u.item", layout, id=Role.ID, title=Role.TEXT))
    assert (len(films), films["543"]) == (1682, "Misérables, Les (1995)")
    answers = real_data / "wikiqa/WikiQA-dev.tsv"
    assert len(read(answers, Label=Role.LABEL)) == len(answers.read_bytes().splitlines()) - 1


def test_a_first_row_that_happens_to_hold_a_column_name_is_data(read, write):
    layout = Layout(columns=["id", "kind"]).for_other_files()
    assert read(write("1,kind\n2,other\n"), layout, id=Role.ID) == [("1",), ("2",)]
