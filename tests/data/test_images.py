from itertools import pairwise

import numpy as np
import pytest
import torch

from eyecatch.data.raw_features import part_folders
from eyecatch.errors import EyecatchError

PHOTOS = {"items": {"images": "photos"}, "encoders": {"image": "pixels"}}


def raw_features(dataset, ids):
    bits = dataset.raw_features["image"].read(dataset.featurizer.items.ids.indices(ids))
    return torch.from_numpy(bits).view(torch.bfloat16).float().numpy()


def test_a_product_with_only_a_photo_is_a_cold_item_with_its_own_image(shop):
    shop.paint({"i1": "red", "i2": "blue", "brand-new": "red"})
    (shop.folder / "photos" / "i3.jpg").write_bytes(b"")
    dataset = shop.add(shop.log(), **PHOTOS)
    items, images = dataset.featurizer.items, dataset.summary.images
    assert items.rows[items.ids.indices(["brand-new"])] == 0
    present = dataset.raw_features["image"].present
    assert items.ids.lookup(np.flatnonzero(present)) == ["brand-new", "i1", "i2"]
    new, red, blue = raw_features(dataset, ["brand-new", "i1", "i2"])
    assert np.array_equal(new, red)
    assert not np.array_equal(new, blue)
    digests = np.load(dataset.folder / "images" / "digests.npy")
    assert np.array_equal(digests != b"", present)
    assert (images.matched, images.total, images.encoded, images.unreadable) == (2, 30, 2, 1)
    assert "i3.jpg" in images.unreadable_files[0]
    pictured = np.mean([item in ("i1", "i2") for _, _, item, *_ in shop.decode(dataset.train)])
    assert dataset.summary.splits["train"].coverage["image"].missing == pytest.approx(1 - pictured)


def test_only_a_changed_photo_is_encoded_again_and_makes_a_version(shop):
    shop.paint({"i1": "red", "i2": "blue"})
    shop.add(shop.log(), **PHOTOS)
    again = shop.add(shop.log(), **PHOTOS)
    assert (again.version, again.summary.images.encoded) == (1, 0)
    shop.paint({"i2": "green"})
    changed = shop.add(shop.log(), **PHOTOS)
    assert (changed.version, changed.summary.images.encoded) == (2, 1)


def test_a_column_can_name_each_items_photo(shop):
    shop.paint({"a": "red", "b": "blue"})
    files = {"i1": "b.png", "i2": "a.png", "i3": "b.png", "i4": "", "i5": "gone.png"}
    shop.write("items.csv", [{"item": item, "file": file} for item, file in files.items()])
    items = {"path": "items.csv", "images": "photos", "image_column": "file"}
    dataset = shop.add(shop.log(), **PHOTOS | {"items": items})
    one, two, three = raw_features(dataset, ["i1", "i2", "i3"])
    assert np.array_equal(one, three)
    assert not np.array_equal(one, two)
    assert (dataset.summary.images.matched, dataset.summary.images.unreadable) == (3, 1)


def test_ready_vectors_need_no_item_table(shop):
    ids = ["i7", "unsold", "i2", "i10"]
    np.savez(shop.folder / "vectors.npz", ids=ids, vectors=np.eye(4, dtype=np.float32))
    dataset = shop.add(shop.log(), encoders={"image": "vectors.npz"})
    assert raw_features(dataset, ids).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_photos_that_match_no_item_show_an_id_from_each_side(shop):
    shop.paint({"0i1": "red"})
    with pytest.raises(EyecatchError, match=r'"i0", and .*photos has ids such as "0i1"'):
        shop.add(shop.log(), **PHOTOS)


def test_photos_that_are_all_unreadable_are_an_error(shop):
    shop.paint({})
    (shop.folder / "photos" / "i1.png").write_text("no picture")
    with pytest.raises(EyecatchError, match=r"readable photo.*i1\.png"):
        shop.add(shop.log(), **PHOTOS)


def test_a_leak_is_refused_before_any_photo_is_encoded(shop):
    shop.paint({"i1": "red"})
    with pytest.raises(EyecatchError, match="alone predicts"):
        shop.add([e | {"x": e["clicked"]} for e in shop.log()], numeric=["x"], **PHOTOS)
    assert not shop.workspace.images.exists()


def test_an_append_encodes_only_new_and_changed_photos(shop):
    shop.paint({"i1": "red", "i2": "blue", "i3": "green"})
    first = shop.add(shop.log(), **PHOTOS)
    shop.paint({"i2": "white", "i4": "black", "unsold": "red"})
    (shop.folder / "photos" / "i3.png").write_bytes(b"")
    second = shop.append(shop.log(items=32, start=200), images="photos")
    assert (second.summary.images.encoded, second.summary.images.matched) == (2, 4)
    before = raw_features(first, ["i1", "i2", "i3"])
    after = raw_features(second, ["i1", "i2", "i3", "unsold", "i4"])
    assert (before == after[:3]).all(axis=1).tolist() == [True, False, True]
    np.testing.assert_allclose(after[3], before[0], atol=0.02)
    assert after[4].any()
    assert '2 of the 3 new items have no image, such as "i30"' in str(second.summary.warnings)

    third = shop.append(shop.log(start=400))
    shop.paint({"i1": "red"}, "few")
    fourth = shop.append(shop.log(start=600), images="few")
    files = [
        [part / "raw.npy" for part in part_folders(each.folder / "images")]
        for each in (second, third, fourth)
    ]
    assert all(a.samefile(b) and a.samefile(c) for a, b, c in zip(*files, strict=True))


def test_parts_stay_few_and_the_newest_vector_of_an_item_counts(shop):
    random = np.random.default_rng(0)
    vectors = {f"i{i}": random.normal(size=4) for i in range(100)}

    def save():
        np.savez(shop.folder / "all.npz", ids=list(vectors), vectors=list(vectors.values()))

    save()
    first = shop.add(shop.log(), encoders={"image": "all.npz"})
    for day in range(1, 8):
        vectors |= {f"new{day}": vectors[f"i{day + 50}"], "i0": vectors[f"i{day}"]}
        save()
        dataset = shop.append(shop.log(9, start=200 * day), images="all.npz")
        sizes = [len(part.items) for part in dataset.raw_features["image"].parts]
        assert all(older >= 2 * newer for older, newer in pairwise(sizes))
    assert sizes[0] == 100
    found = raw_features(dataset, ["i0", *(f"new{day}" for day in range(1, 8))])
    expected = raw_features(first, ["i7", *(f"i{day}" for day in range(51, 58))])
    np.testing.assert_allclose(found, expected, atol=0.02)
    np.savez(shop.folder / "wide.npz", ids=["x"], vectors=np.ones((1, 5)))
    with pytest.raises(EyecatchError, match="5 wide, but the dataset's are 4 wide"):
        shop.append(shop.log(start=9000), images="wide.npz")


def test_appended_paths_start_where_the_first_did_unless_told(shop):
    shop.paint({"a": "red", "b": "blue"})
    shop.paint({"b": "red"}, "elsewhere")
    shop.write("items.csv", [{"item": "i1", "file": "a.png"}, {"item": "i2", "file": "b.png"}])
    items = {"path": "items.csv", "images": "photos", "image_column": "file"}
    shop.add(shop.log(), **PHOTOS | {"items": items})
    shop.append(shop.log(start=200), items=[{"item": "i3", "file": "b.png"}])
    with pytest.raises(EyecatchError, match="as --items"):
        shop.append(shop.log(start=400), images="elsewhere")
    moved = [{"item": "i4", "file": "b.png"}]
    dataset = shop.append(shop.log(start=400), items=moved, images="elsewhere")
    features = raw_features(dataset, ["i1", "i2", "i3", "i4"])
    np.testing.assert_allclose(features[:2], features[:1:-1], atol=0.02)


def test_an_encoder_that_has_changed_is_refused(shop, monkeypatch):
    shop.paint({"i1": "red", "i2": "blue"})
    shop.add(shop.log(), **PHOTOS)
    monkeypatch.setattr("eyecatch.media.encoders.RECIPE", 0)
    with pytest.raises(EyecatchError, match='encoder "pixels" has changed'):
        shop.append(shop.log(start=200), images="photos")
