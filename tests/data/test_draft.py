import tomllib

import numpy as np
import pandas as pd
import pytest

from eyecatch.data.drafting import draft_spec
from eyecatch.data.spec import Spec
from eyecatch.errors import EyecatchError


def events(path, **options):
    values = tomllib.loads(draft_spec(path, **options))
    Spec.parse(values, "the draft")
    return values["events"]


@pytest.fixture
def log():
    random, rows = np.random.default_rng(0), 400
    clicked = random.integers(0, 2, rows)
    return pd.DataFrame(
        {
            "event_id": np.arange(rows) + 500,
            "customerId": random.integers(0, 30, rows),
            "SKU": random.integers(0, 50, rows),
            "shown_at": pd.date_range("2026-03-01", periods=rows, freq="min"),
            "page_id": np.arange(rows) // 4,
            "is_mobile": random.integers(0, 2, rows),
            "clicked": clicked,
            "part": random.choice(["train", "val", "test"], rows),
            "store": random.choice(["01", "02"], rows),
            "weight": random.random(rows).round(3),
            "review": [f"what I think of it, take {n % 90}" for n in range(rows)],
            "dwell_ms": random.integers(0, 900, rows),
            "seconds": clicked * random.uniform(1, 60, rows),
        }
    )


@pytest.mark.parametrize("name", ["shop.csv", "shop.parquet"])
def test_roles_are_guessed_and_what_would_mislead_is_left_out(log, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    log.to_csv("shop.csv", sep=";", decimal=",", index=False)
    log.to_parquet("shop.parquet")
    assert events(name) == {
        "path": name,
        "user": "customerId",
        "item": "SKU",
        "time": "shown_at",
        "label": "clicked",
        "split": "part",
        "request": "page_id",
        "categorical": ["is_mobile", "store"],
        "numeric": ["weight"],
    }
    notes = draft_spec(name).splitlines()
    for column, reason in {"event_id": "row id", "review": "free text", "seconds": "leak"}.items():
        assert any(f'Left out: "{column}"' in note and reason in note for note in notes)


def test_a_flag_in_a_log_of_purchases_is_not_taken_for_the_label(log, tmp_path):
    log[["customerId", "SKU", "is_mobile"]].to_csv(tmp_path / "a.csv")
    assert "label" not in events(tmp_path / "a.csv")


def test_a_file_without_a_header_gets_columns(tmp_path):
    path = tmp_path / "ratings.dat"
    path.write_text("".join(f"{n % 7 + 1}::{n}::{n % 5 + 1}::{978300000 + n}\n" for n in range(30)))
    found = events(path)
    assert found["columns"] == [found[role] for role in ("user", "item", "label", "time")]
    assert found["positive_from"] == 4


def test_any_column_names_give_valid_toml(tmp_path):
    names = [
        'say "hi"',
        "back\\slash",
        "two\nlines",
        "a\x7f\x01b",
        "größe 👟",
        "long  name " * 12 + "!",
    ]
    frame = pd.DataFrame({"label": [0, 1], **{name: ["a", "b"] for name in names}, "x\ny": None})
    frame.to_parquet(path := tmp_path / 'my "shop"@2.parquet')
    assert events(path)["categorical"] == names


def test_an_encoding_is_carried_into_the_spec(tmp_path):
    (path := tmp_path / "a.csv").write_text("label,größe\n1,a\n0,b\n", encoding="cp1252")
    assert events(path, encoding="cp1252")["encoding"] == "cp1252"


def test_a_file_without_rows_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("user,item\n")
    with pytest.raises(EyecatchError, match="has no rows"):
        draft_spec(path)


@pytest.mark.parametrize(
    ("file", "roles", "categorical", "numeric"),
    [
        ("ml-100k/u.data", "user item time rating -", 0, 0),
        ("hm/purchases.parquet", "customer_id article_id t_dat - -", 1, 0),
        ("hm/choices.parquet", "customer_id article_id step bought split", 0, 0),
        ("frappe/usage.csv", "user item - used split", 8, 0),
        ("open-bandit/men.csv", "- item_id timestamp click -", 5, 33),
        ("criteo/criteo_sample.txt", "- - - label -", 26, 13),
        ("avazu/avazu_sample.txt", "- - - click -", 21, 0),
        ("taobao-ad/train_sample.csv", "userid adgroup_id time_stamp clk -", 12, 1),
    ],
)
def test_public_logs_are_drafted_as_their_owners_describe_them(
    real_data, file, roles, categorical, numeric
):
    found = events(real_data / file)
    keys = ("user", "item", "time", "label", "split")
    assert [found.get(key, "-") for key in keys] == roles.split()
    assert (len(found["categorical"]), len(found["numeric"])) == (categorical, numeric)


def test_numbers_with_a_dash_for_a_gap_are_still_numbers(log, tmp_path):
    gapped = log.assign(weight=log["weight"].astype(str).mask(log.index % 9 == 0, "-"))
    gapped.to_csv(path := tmp_path / "shop.csv", index=False)
    assert "weight" in events(path)["numeric"]
