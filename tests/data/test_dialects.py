"""One table, however it is written, gives one dataset. Any spec gives a dataset or our error."""

import csv
import gzip
import io
from contextlib import suppress
from datetime import datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from eyecatch import EyecatchError
from eyecatch.data import add_dataset
from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.labelled.spec import load_spec
from eyecatch.data.spec import ItemsSpec

USERS, DEVICES = (
    ["007", "7", "NA", "用户", "a b", "1e5"],
    ["phone", 'a "tv", big', "two\nlines", None],
)
ROWS = [
    {
        "user": USERS[n % 6],
        "item": f"ü{n * n % 7}",
        "ts": datetime(2026, 3, 10) + timedelta(hours=7 * n),
        "clicked": n % 5 < 2,
        "device": DEVICES[n % 4],
        "price": None if n % 9 == 4 else 250.25 * (n % 11),
    }
    for n in range(40)
]
FEATURES = {"categorical": ["device"], "numeric": ["price"]}
TIMES = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%SZ",
    "%d.%m.%Y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%d %b %Y %H:%M",
    "%Y%m%d%H%M",
]
DIALECTS = st.fixed_dictionaries(
    {
        key: st.sampled_from(choices)
        for key, choices in {
            "separator": [",", ";", "\t", "|"],
            "end": ["\n", "\r\n", "\r"],
            "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL],
            "case": [str, str.upper, str.title],
            "padding": ["", " ", "\xa0"],
            "time": TIMES,
            "labels": [("0", "1"), ("-1", "1"), ("no", "Yes"), ("FALSE", "TRUE"), ("0.0", "1.0")],
            "marks": [".", ".,", ",", ",.", ", "],
            "missing": ["", "n/a", "NULL"],
            "title": [[], [["Clicks in March"], []]],
            "blank": [False, True],
            "encoding": ["utf-8", "utf-8-sig", "utf-16"],
            "format": ["text", "text", "gzip", "xlsx", "parquet", "jsonl"],
        }.items()
    }
    | {
        "columns": st.permutations(list(ROWS[0])),
        "rows": st.permutations(ROWS),
        "files": st.integers(1, 2),
    }
)


def as_text(row, dialect):
    mark, grouping = [*dialect["marks"], ""][:2]
    price = row["price"] is not None and f"{row['price']:,.2f}".translate({44: grouping, 46: mark})
    texts = {
        "ts": row["ts"].strftime(dialect["time"]),
        "clicked": dialect["labels"][row["clicked"]],
    }
    cells = row | texts | {"price": price}
    return [(cells[name] or dialect["missing"]) + dialect["padding"] for name in dialect["columns"]]


def write(path, rows, dialect):
    """Return the keys that a spec needs for the file."""
    header, frame = (
        list(map(dialect["case"], dialect["columns"])),
        pd.DataFrame(rows)[dialect["columns"]],
    )
    if dialect["format"] == "parquet":
        frame.set_axis(header, axis=1).to_parquet(path)
    elif dialect["format"] == "jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    elif dialect["format"] == "xlsx":
        book = Workbook()
        for cells in [
            *dialect["title"],
            header,
            *([row[c] for c in dialect["columns"]] for row in rows),
        ]:
            book.active.append(cells)
        book.save(path)
    else:
        how = {"delimiter": dialect["separator"], "quoting": dialect["quoting"]}
        lines = [*dialect["title"], header, *(as_text(row, dialect) for row in rows)]
        lines[5:5] = [[]] * dialect["blank"]
        text = ""
        for line in lines:
            csv.writer(written := io.StringIO(), **how).writerow(line)
            text += written.getvalue().removesuffix("\r\n") + dialect["end"]
        content = text.encode(dialect["encoding"])
        path.write_bytes(gzip.compress(content) if dialect["format"] == "gzip" else content)
        return {"encoding": dialect["encoding"]}
    return {}


def test_every_dialect_gives_the_dataset_of_the_clean_file(shop):
    clean = shop.add(ROWS, **FEATURES)

    @settings(max_examples=60)
    @given(DIALECTS)
    def check(dialect):
        paths = [f"part-{number}" for number in range(dialect["files"])]
        for number, path in enumerate(paths):
            # Each file has its columns in an order of its own.
            own = dialect | {"columns": dialect["columns"][:: 1 - 2 * number]}
            keys = write(shop.folder / path, dialect["rows"][number :: len(paths)], own)
        spec = shop.spec("other", path=paths, **FEATURES, **keys)
        assert add_dataset(spec, shop.workspace).fingerprint == clean.fingerprint

    check()


WORDS = st.sampled_from(
    [*ROWS[0], "events.csv", "*", ".", "", "1h", "%d", "~x", "a\0b", "utf-16", "hex", "\t"]
)
SCALARS = (
    WORDS
    | st.integers(-1, 3)
    | st.sampled_from([0.5, 1e308, 2**63 - 1, True])
    | st.text(max_size=3)
)
VALUES = (
    SCALARS
    | st.lists(SCALARS, max_size=2)
    | st.dictionaries(st.sampled_from(["train", "test"]), WORDS)
)


def keys_of(table):
    return st.dictionaries(st.sampled_from([*table.model_fields, "lable"]), VALUES, max_size=2)


def test_any_keys_give_a_dataset_or_our_own_error(shop):
    shop.write("events.csv", ROWS)

    @settings(max_examples=300)
    @given(keys_of(EventsSpec), keys_of(ItemsSpec) | st.just({}))
    def check(events, items):
        with suppress(EyecatchError):
            spec = shop.spec(items=items, encoders={"image": "pixels", "text": "ngrams"}, **events)
            assert len(add_dataset(spec, shop.workspace).train)

    check()


def test_any_bytes_give_a_spec_or_our_own_error(tmp_path):
    pieces = [
        "[events]",
        "[pairs]",
        "[[classes]]",
        "name",
        "path",
        "base",
        "=",
        '"a"',
        "1",
        "[",
        "]",
        "{",
        "}",
        ".",
        "\n",
    ]

    @settings(max_examples=500)
    @given(st.lists(st.sampled_from(pieces).map(str.encode) | st.binary(max_size=2)).map(b"".join))
    def check(content):
        (path := tmp_path / "spec.toml").write_bytes(content)
        with suppress(EyecatchError):
            assert load_spec(path).name

    check()


@pytest.mark.parametrize(
    ("keys", "nearest"), [({"lable": "clicked"}, "label"), ({"numeric": ["prise"]}, "price")]
)
def test_an_unknown_key_or_column_suggests_the_nearest(shop, keys, nearest):
    with pytest.raises(EyecatchError, match=f'Did you mean "{nearest}"'):
        shop.add(ROWS, **keys)
