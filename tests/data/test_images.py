import numpy as np
import pytest
import torch
from PIL import Image

from eyecatch.errors import EyecatchError

PHOTOS = {"items": {"images": "photos"}, "encoders": {"image": "pixels"}}


def paint(shop, colours):
    (shop.folder / "photos").mkdir(exist_ok=True)
    for stem, colour in colours.items():
        Image.new("RGB", (8, 8), colour).save(shop.folder / "photos" / f"{stem}.png")


def raw_features(dataset, ids):
    bits = dataset.images.read(dataset.featurizer.items.ids.indices(ids))
    return torch.from_numpy(bits).view(torch.bfloat16).float().numpy()


def test_a_product_with_only_a_photo_is_a_cold_item_with_its_own_image(shop):
    paint(shop, {"i1": "red", "i2": "blue", "brand-new": "red"})
    (shop.folder / "photos" / "i3.jpg").write_bytes(b"")
    dataset = shop.add(shop.log(), **PHOTOS)
    items, images = dataset.featurizer.items, dataset.summary.images
    assert items.rows[items.ids.indices(["brand-new"])] == 0
    assert items.ids.lookup(np.flatnonzero(dataset.images.present)) == ["brand-new", "i1", "i2"]
    new, red, blue = raw_features(dataset, ["brand-new", "i1", "i2"])
    assert np.array_equal(new, red)
    assert not np.array_equal(new, blue)
    digests = np.load(dataset.folder / "images" / "digests.npy")
    assert np.array_equal(digests != b"", dataset.images.present)
    assert (images.matched, images.total, images.encoded, images.unreadable) == (2, 30, 2, 1)
    assert "i3.jpg" in images.unreadable_files[0]
    pictured = np.mean([item in ("i1", "i2") for _, _, item, *_ in shop.decode(dataset.train)])
    assert dataset.summary.splits["train"].coverage["image"].missing == pytest.approx(1 - pictured)


def test_only_a_changed_photo_is_encoded_again_and_makes_a_version(shop):
    paint(shop, {"i1": "red", "i2": "blue"})
    shop.add(shop.log(), **PHOTOS)
    again = shop.add(shop.log(), **PHOTOS)
    assert (again.version, again.summary.images.encoded) == (1, 0)
    paint(shop, {"i2": "green"})
    changed = shop.add(shop.log(), **PHOTOS)
    assert (changed.version, changed.summary.images.encoded) == (2, 1)


def test_a_column_can_name_each_items_photo(shop):
    paint(shop, {"a": "red", "b": "blue"})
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
    paint(shop, {"0i1": "red"})
    with pytest.raises(EyecatchError, match=r'"i0", and .*photos has ids such as "0i1"'):
        shop.add(shop.log(), **PHOTOS)


def test_photos_that_are_all_unreadable_are_an_error(shop):
    paint(shop, {})
    (shop.folder / "photos" / "i1.png").write_text("no picture")
    with pytest.raises(EyecatchError, match=r"readable image.*i1\.png"):
        shop.add(shop.log(), **PHOTOS)


def test_a_leak_is_refused_before_any_photo_is_encoded(shop):
    paint(shop, {"i1": "red"})
    with pytest.raises(EyecatchError, match="alone predicts"):
        shop.add([e | {"x": e["clicked"]} for e in shop.log()], numeric=["x"], **PHOTOS)
    assert not shop.workspace.images.exists()
