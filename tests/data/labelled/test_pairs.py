import re

import pandas as pd
import pytest

import eyecatch
from eyecatch import EyecatchError
from eyecatch.data import LabelledSpec

SPLITS = ("train", "valid", "test")


def questions(numbers):
    rows = [(f"question {q}", f"answer {q}.{a}", int(a == 0)) for q in numbers for a in range(3)]
    return pd.DataFrame(rows, columns=["q", "a", "good"])


@pytest.fixture
def add(tmp_path):
    def add(frames, **keys):
        paths = {}
        for split, frame in frames.items() if isinstance(frames, dict) else [("all", frames)]:
            frame.to_csv(tmp_path / f"{split}.csv", index=False)
            paths[split] = str(tmp_path / f"{split}.csv")
        pairs = {"path": paths.get("all", paths), "left": "q", "right": "a", "label": "good"}
        return eyecatch.add_dataset(LabelledSpec.parse({"name": "faq", "pairs": pairs | keys}, "s"))

    return add


def test_a_split_by_shares_keeps_each_question_on_one_side(add):
    dataset = add(questions(range(100)), valid_share=0.2)
    assert dataset.summary.rows == {"train": 210, "valid": 60, "test": 30}
    sides = [set(dataset.rows(split)["left"].to_pylist()) for split in SPLITS]
    assert sum(map(len, sides)) == len(set.union(*sides)) == 100


def test_the_order_of_the_rows_changes_nothing_and_a_new_row_makes_a_version(add):
    first = add(questions(range(30)))
    assert add(questions(range(30)).sample(frac=1, random_state=0)).ref == first.ref
    assert add(questions(range(31))).ref == "faq@2"


def test_validation_is_taken_from_train_when_only_test_is_given(add):
    dataset = add({"train": questions(range(20)), "test": questions(range(19, 24))})
    assert dataset.summary.rows == {"train": 54, "valid": 6, "test": 15}
    assert dataset.summary.warnings == [
        "1 questions of test are in train too, which flatters a model."
    ]


def test_graded_labels_match_from_a_threshold(add):
    graded = questions(range(10)).assign(good=[4, 3, 1] * 10)
    with pytest.raises(EyecatchError, match="positive_from"):
        add(graded)
    assert add(graded, positive_from=3).summary.counts["train"]["matches"] == 16


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (questions(range(2)), {}, "too few distinct left texts"),
        (questions(range(9)).assign(good=1), {}, "every training pair is a match"),
        (questions(range(9)).replace("answer 1.1", ""), {}, 'line 6: column "a" is blank'),
        (questions(range(9)), {"right": "answer"}, 'no column "answer"'),
        (questions(range(9)), {"right": "q"}, "share a column"),
        (questions(range(9)), {"path": {"test": "x.csv"}}, "names no examples"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(add, frame, keys, message):
    with pytest.raises(EyecatchError, match=message):
        add(frame, **keys)
    assert eyecatch.list_datasets() == []


def test_a_spec_has_one_kind_of_table(tmp_path):
    (spec := tmp_path / "spec.toml").write_text('name = "x"\n[events]\n[pairs]\n')
    with pytest.raises(EyecatchError, match=r"one of \[events\], \[pairs\] and \[classes\]"):
        eyecatch.add_dataset(spec)


def test_what_is_only_for_events_says_so(add, tmp_path):
    add(questions(range(9)))
    with pytest.raises(EyecatchError, match=r"dataset of \[pairs\]"):
        eyecatch.append_dataset("faq", tmp_path / "all.csv")
    with pytest.raises(EyecatchError, match=r"dataset of \[pairs\]"):
        eyecatch.share_dataset("faq", tmp_path / "other", nnodes=2, node_rank=0)
    eyecatch.remove_dataset("faq")
    assert eyecatch.list_datasets() == []


def test_mirrored_and_respelled_pairs_stay_on_one_side(add):
    plain = questions(range(60))
    mirrored, shouted = (
        plain.rename(columns={"q": "a", "a": "q"}),
        plain.assign(q=plain["q"].str.upper() + "?"),
    )
    dataset = add(pd.concat([plain, mirrored, shouted]))
    numbers = [
        {re.search(r"\d+", text)[0] for text in dataset.rows(s)["left"].to_pylist()} for s in SPLITS
    ]
    assert sum(map(len, numbers)) == 60
    assert not dataset.summary.warnings
    given = add({"train": plain, "valid": mirrored[:30], "test": mirrored[:3]})
    assert "3 questions of test are in valid too" in " ".join(given.summary.warnings)
    assert "30 questions of valid are in train too" in " ".join(given.summary.warnings)
