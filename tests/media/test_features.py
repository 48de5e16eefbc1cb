import io
import shutil
import time

import numpy as np
import pytest
from PIL import Image

from eyecatch.errors import EyecatchError
from eyecatch.media import IMAGE, EncoderSettings, MediaStore, encode_media
from eyecatch.media.features import BATCH_SIZE

PIXELS = EncoderSettings(image="pixels")


def test_features_follow_the_picture_whatever_its_batch_or_the_cache(draw, encode, tmp_path):
    paths = draw(BATCH_SIZE + 1)
    alone, _ = encode(paths[-1:], store=tmp_path / "another")
    first, encoded = encode(paths)
    again, encoded_again = encode(paths[::-1])
    assert (encoded, encoded_again) == (len(paths), 0)
    assert len(np.unique(first, axis=0)) == len(paths)
    np.testing.assert_array_equal(again[::-1], first)
    np.testing.assert_allclose(alone[0], first[-1], atol=1e-6)


def test_the_cache_goes_by_content_and_not_by_name(draw, encode, tmp_path):
    one, other = draw(2)
    features, encoded = encode([one, shutil.copy(one, tmp_path / "copy.png")])
    assert encoded == 1
    np.testing.assert_array_equal(features[0], features[1])
    changed, encoded = encode([shutil.copy(other, one)])
    assert encoded == 1
    assert not np.allclose(changed[0], features[0])


def test_unreadable_files_are_reported_and_the_rest_are_encoded(draw, store, tmp_path):
    good, whole = draw(2)
    contents = {"empty": b"", "truncated": whole.read_bytes()[:200], "not an image": b"<html>"}
    expected = [(tmp_path / "gone.jpg", "missing"), (tmp_path, "not a file")]
    for reason, content in contents.items():
        for name in (f"{reason}.jpg", f"{reason} too.jpg"):
            (tmp_path / name).write_bytes(content)
            expected.append((tmp_path / name, reason))
    paths = [*(path for path, _ in expected), good]
    for encoded in (1, 0):
        with encode_media(IMAGE, paths, PIXELS, store) as features:
            assert [(paths[i], why) for i, why in features.unreadable.items()] == expected
            assert features.present.tolist() == [False] * len(expected) + [True]
            assert (features.present == (features.digests != b"")).all()
            assert features.encoded == encoded


@pytest.mark.parametrize("names", [[], ["gone.jpg"]])
def test_having_no_photo_is_not_an_error(names, store, tmp_path):
    with encode_media(IMAGE, [tmp_path / name for name in names], PIXELS, store) as features:
        assert not features.present.any()
        assert features.read(np.arange(0)).shape == (0, 0)


def test_thumbnails_can_be_read_while_the_store_is_open_elsewhere(store, tmp_path):
    Image.new("RGB", (300, 600), "red").save(tmp_path / "1.jpg")
    with encode_media(IMAGE, [tmp_path / "1.jpg"], PIXELS, store) as features:
        with MediaStore(store) as images:
            thumbnail = Image.open(io.BytesIO(images.thumbnail(features.digests[0])))
            assert images.thumbnail(b"0" * 32) is None
        assert features.read(np.array([0])).any()
    assert thumbnail.size == (64, 128)
    assert thumbnail.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=4)


def test_pixels_tell_colours_and_patterns_apart(encode, tmp_path):
    def stripes(name, colour, shift=0, turned=False):
        picture = np.full((64, 64, 3), 255, np.uint8)
        picture[(np.arange(64) + shift) % 8 < 4] = colour
        Image.fromarray(picture.swapaxes(0, 1) if turned else picture).save(tmp_path / name)
        return tmp_path / name

    red, blue = (200, 0, 0), (0, 0, 200)
    paths = [stripes("a.png", red), stripes("b.png", red, shift=2)]
    features, _ = encode([*paths, stripes("c.png", blue), stripes("d.png", red, turned=True)])
    shifted, recoloured, turned = np.linalg.norm(features[1:] - features[0], axis=1)
    assert 2 * shifted < min(recoloured, turned)


def test_pixels_load_no_torch(draw, start_encoding):
    draw(1)
    process = start_encoding(after="print(features.encoded, 'torch' in sys.modules)")
    assert process.communicate() == ("1 False\n", "")


def test_two_processes_at_once_do_no_harm(draw, encode, start_encoding, tmp_path):
    paths = draw(2 * BATCH_SIZE)
    for process in [start_encoding(), start_encoding()]:
        assert process.communicate() == ("", "")
    features, encoded = encode(paths)
    assert encoded == 0
    np.testing.assert_allclose(features, encode(paths, store=tmp_path / "another")[0], atol=1e-6)


def test_a_killed_process_leaves_its_finished_batches(draw, encode, start_encoding, store):
    paths = draw(6 * BATCH_SIZE)
    with start_encoding() as process:
        file = store / "data.mdb"
        while process.poll() is None and not (file.exists() and file.stat().st_size > 1_200_000):
            time.sleep(0.001)
        process.kill()
    assert encode(paths)[1] < len(paths)


def test_a_full_disk_is_explained_and_keeps_the_finished_batches(draw, encode, start_encoding):
    paths = draw(4 * BATCH_SIZE)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1_200_000, 1_200_000))"
    _, errors = start_encoding(before=limit).communicate()
    assert "EyecatchError: the media store" in errors
    assert "disk has room" in errors
    assert 0 < encode(paths)[1] < len(paths)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("store.json", '{"format": 999}', "format 999"), ("data.mdb", "junk" * 4096, "damaged")],
    ids=["newer", "damaged"],
)
def test_a_store_that_cannot_be_read_says_why(name, content, message, draw, encode, store):
    encode(draw(1))
    (store / name).write_text(content)
    with pytest.raises(EyecatchError, match=message):
        encode(draw(1))
