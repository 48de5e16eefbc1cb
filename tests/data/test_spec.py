import pytest

from eyecatch.data import Spec
from eyecatch.errors import EyecatchError


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lable": "x"}, 'events: unknown key "lable".\nDid you mean "label"'),
        ({"path": None}, "events.path: this key is required"),
        ({"path": 3}, "events.path: 3 names no files"),
        ({"path": {"train": "a.csv", "valid": "b.csv"}}, "table of train, valid and test"),
        ({"numeric": ["clicked"]}, '"clicked" is the label'),
        ({"categorical": ["user"]}, '"user" is a feature already'),
        ({"categorical": ["a"], "numeric": ["a"]}, '"a" is listed twice'),
        ({"history_delay": "soon"}, "not a duration"),
        ({"history_delay": "1h", "time": None}, "history_delay needs time"),
        ({"label": None, "positive_from": 4}, "positive_from needs label"),
        ({"label": None, "item": None}, "no label, and no item"),
        ({"user": None, "item": None}, "no column is a feature"),
        ({"negatives": 4}, "only sampled when there is no label"),
        ({"valid_share": 0.5, "test_share": 0.5}, "nothing to train on"),
        ({"numeric": ["dwell"], "allow_leaks": ["dwel"]}, 'Did you mean "dwell"'),
        ({"items": {"categorical": ["brand"]}}, "items: columns are named, but no file"),
        ({"items": {"images": "photos"}, "item": None}, "the events have no item column"),
        ({"name": "shop@2"}, "marks a version"),
    ],
)
def test_a_mistake_is_named_with_its_file(shop, keys, message):
    with pytest.raises(EyecatchError, match=rf"(?s)spec\.toml: .*{message}"):
        Spec.load(shop.spec(**keys))


def test_a_file_that_is_no_spec_is_an_error(shop):
    with pytest.raises(EyecatchError, match=r"absent\.toml: No such file"):
        Spec.load(shop.folder / "absent.toml")
    with pytest.raises(EyecatchError, match=r"events\.csv is not valid TOML.*line 1"):
        Spec.load(shop.write("events.csv", shop.log()))


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1.5h", 5400), ("2 d", 172_800)])
def test_a_delay_is_written_with_its_unit(shop, text, seconds):
    assert Spec.load(shop.spec(history_delay=text)).events.delay == seconds * 10**6
