import subprocess
import sys

import numpy as np
import pytest

import eyecatch
from eyecatch.data import with_held_out
from eyecatch.errors import EyecatchError

BOTH = {
    "items": {"path": "items.csv", "text": "title", "audio": "clips"},
    "encoders": {"text": "ngrams"},
}


def titled(**titles):
    return [{"item": item, "title": title} for item, title in titles.items()]


def bits(dataset, modality, *ids):
    return dataset.raw_features[modality].read(dataset.featurizer.items.ids.indices(list(ids)))


@pytest.fixture
def first(shop):
    shop.write("items.csv", titled(i1="red scarf", i2="blue hat", i3="", i4="socks", new="socks"))
    shop.record({"i1": 300, "i2": 900, "unlisted": 300})
    (shop.folder / "clips" / "i3.wav").write_text("no sound")
    return shop.add(shop.log(), **BOTH)


def test_what_is_blank_or_unreadable_is_reported_and_goes_without(first):
    text, audio = first.summary.text, first.summary.audio
    assert (text.matched, text.total, text.encoded, audio.matched, audio.encoded) == (
        3,
        30,
        3,
        2,
        2,
    )
    assert text.unreadable_files == ['that of "i3" (blank)']
    assert "i3.wav (not audio, or damaged)" in str(first.summary.warnings)
    assert np.array_equal(*bits(first, "text", "i4", "new"))
    assert np.array_equal(*bits(first, "audio", "i1", "unlisted"))
    for modality in ("text", "audio"):
        assert bits(first, modality, "i1", "i3").any(axis=1).tolist() == [True, False]
        assert 0.8 < with_held_out(first).summary.splits["train"].coverage[modality].missing < 1


def test_only_changed_content_makes_a_version(shop, first):
    assert shop.add(shop.log(), **BOTH).version == 1
    shop.record({"i2": 1200})
    second = shop.add(shop.log(), **BOTH)
    assert (second.version, second.summary.text.encoded, second.summary.audio.encoded) == (2, 0, 1)


def test_an_append_encodes_only_what_is_new_or_changed(shop, first):
    shop.record({"i2": 1200, "i30": 2000})
    items = titled(i1="red scarf", i2="green hat", i30="boots")
    second = shop.append(shop.log(items=32, start=200), items=items, audio="clips")
    third = shop.append(shop.log(start=400))
    assert (second.summary.text.encoded, second.summary.audio.encoded) == (2, 2)
    for modality, option in (("text", "--items"), ("audio", "--audio")):
        before, after = (bits(each, modality, "i1", "i2", "i30") for each in (first, third))
        assert (before == after).all(axis=1).tolist() == [True, False, False]
        said = f'no {modality}, such as "i31". The next append can bring them, with {option}.'
        assert said in str(second.summary.warnings)
    with pytest.raises(EyecatchError, match=r'(?s)by the column "title".*as --items'):
        shop.append(shop.log(start=600), text="items.csv")


def test_a_share_holds_its_own_items_of_every_modality(first, tmp_path):
    share = eyecatch.share_dataset("shop", tmp_path / "other", nnodes=2, node_rank=1)
    items = np.arange(first.featurizer.items.size)
    assert share.fingerprint == first.fingerprint
    assert list(share.raw_features) == ["text", "audio"]
    for name, whole in first.raw_features.items():
        owned = whole.read(items) * (items % 2 == 1)[:, None]
        assert np.array_equal(share.raw_features[name].read(items), owned)


def test_a_column_names_clips_and_ready_vectors_stand_for_text(shop):
    shop.record({"a": 300, "b": 900})
    shop.write("items.csv", [{"item": "i1", "file": "a.wav"}, {"item": "i2", "file": "b.wav"}])
    np.savez(shop.folder / "text.npz", ids=["i1", "i2"], vectors=np.eye(2))
    np.savez(shop.folder / "more.npz", ids=["i3"], vectors=np.ones((1, 2)))
    items = {"path": "items.csv", "audio": "clips", "audio_column": "file"}
    shop.add(shop.log(), items=items, encoders={"text": "text.npz"})
    added = [{"item": "i3", "file": "a.wav"}]
    summary = shop.append(shop.log(start=200), items=added, text="more.npz").summary
    assert (summary.text.matched, summary.text.width, summary.audio.matched) == (3, 2, 3)


def test_a_column_of_blanks_is_an_error(shop):
    shop.write("items.csv", titled(i1="", i2=" "))
    with pytest.raises(EyecatchError, match="no item of the events has a readable text"):
        shop.add(
            shop.log(), items={"path": "items.csv", "text": "title"}, encoders=BOTH["encoders"]
        )


def test_users_text_is_said_to_be_unused(shop):
    shop.write("users.csv", [{"user": "u1", "bio": "likes hats"}])
    dataset = shop.add(shop.log(), users={"path": "users.csv", "text": "bio"})
    assert not dataset.raw_features
    assert '"bio" is not a feature' in str(dataset.summary.warnings)


def test_the_encoders_that_need_no_download_load_no_torch(shop, first, tmp_path):
    script = "import eyecatch, sys; eyecatch.add_dataset(sys.argv[1], workspace=sys.argv[2]); "
    script += "sys.exit('torch' in sys.modules)"
    arguments = [shop.folder / "spec.toml", tmp_path / "fresh"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
