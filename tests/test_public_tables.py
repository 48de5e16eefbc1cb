"""Each public table registers and trains from a short spec."""

import pytest

import eyecatch

RATINGS = """columns = ["user", "item", "rating", "time"]
user = "user"\nitem = "item"\ntime = "time"\nlabel = "rating"\npositive_from = 4"""
GENRES = ", ".join(f'"genre {number}"' for number in range(19))
SPECS = {
    "ml-100k": f"""
        [events]\npath = "DATA/u.data"\n{RATINGS}
        [items]\npath = "DATA/u.item"\nencoding = "latin-1"\ntext = "title"
        columns = ["item", "title", "date", "video", "url", {GENRES}]
        [users]\npath = "DATA/u.user"\ncolumns = ["user", "age", "gender", "job", "zip"]
        numeric = ["age"]\ncategorical = ["gender", "job"]""",
    "ml-100k ua": f"""
        [events]\npath = {{ train = "DATA/ua.base", valid = "DATA/ub.test", test = "DATA/ua.test" }}
        {RATINGS}""",
    "hm": """
        [events]\npath = "DATA/purchases.parquet"\nuser = "customer_id"\nitem = "article_id"
        time = "t_dat"\nitem_digits = 10
        [items]\npath = "DATA/articles.parquet"\ncategorical = ["product_type_name"]
        [users]\npath = "DATA/customers_sample.csv"\nnumeric = ["age"]""",
    "open-bandit": """
        [events]\npath = "DATA/men.csv"\nitem = "item_id"\ntime = "timestamp"\nlabel = "click"
        categorical = ["position", "user_feature_0"]
        [items]\npath = "DATA/item_context.csv"\nnumeric = ["item_feature_0"]""",
    "wikiqa": """
        [pairs]\npath = "DATA/WikiQA-dev.tsv"
        left = "Question"\nright = "Sentence"\nlabel = "Label" """,
    "wikiqa txt": """
        [pairs]\ncolumns = ["q", "a", "ok"]\nleft = "q"\nright = "a"\nlabel = "ok"
        [pairs.path]\ntrain = "DATA/WikiQA-train.txt"\nvalid = "DATA/WikiQA-dev.txt"
        test = "DATA/WikiQA-test.txt" """,
}
DRAFTED = [
    "hm/choices.parquet",
    "frappe/usage.csv",
    "criteo/criteo_sample.txt",
    "avazu/avazu_sample.txt",
    "taobao-ad/train_sample.csv",
]


@pytest.mark.parametrize("name", [*SPECS, *DRAFTED])
def test_it_registers_and_trains(real_data, tmp_path, name):
    if name in SPECS:
        tables = SPECS[name].replace("DATA", str(real_data / name.split()[0]))
        text = f'name = "public"\n{tables}\n[encoders]\ntext = "ngrams"'
    else:
        text = eyecatch.draft_spec(real_data / name)
    (spec := tmp_path / "spec.toml").write_text(text)
    dataset = eyecatch.add_dataset(spec)
    result = eyecatch.train(dataset, settings={"max_steps": 5})
    assert result.test.rows == dataset.summary.rows["test"]
    assert 0 < result.test.logloss < 2
    if name == "hm":
        assert dataset.summary.item_table.matched == dataset.summary.item_table.total
    if "taobao" in name:
        assert dataset.summary.splits["train"].history.max >= 6
