import pytest

from eyecatch.errors import EyecatchError
from eyecatch.media import IMAGE, find_media


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_photos_are_found_at_any_depth_and_strays_are_ignored(tmp_path):
    touch(tmp_path, "007.JPG", "a/b/v1.2.webp", ".DS_Store", "._007.JPG", ".trash/9.jpg", "007.txt")
    assert find_media(IMAGE, tmp_path) == {
        "007": tmp_path / "007.JPG",
        "v1.2": tmp_path / "a/b/v1.2.webp",
    }


def test_two_photos_with_one_stem_are_both_named(tmp_path):
    touch(tmp_path, "a/1.jpg", "b/1.png")
    with pytest.raises(EyecatchError, match=r"a/1\.jpg and .*b/1\.png"):
        find_media(IMAGE, tmp_path)


def test_links_are_followed_but_lead_to_each_photo_once(tmp_path):
    touch(tmp_path, "photos/1.jpg", "elsewhere/2.jpg")
    for name, target in [("a", "elsewhere"), ("b", "elsewhere"), ("loop", "photos")]:
        (tmp_path / "photos" / name).symlink_to(tmp_path / target)
    (tmp_path / "photos/2.jpg").symlink_to(tmp_path / "elsewhere/2.jpg")
    assert sorted(find_media(IMAGE, tmp_path / "photos")) == ["1", "2"]


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(EyecatchError, match="photos is not a folder"):
        find_media(IMAGE, tmp_path / "photos")
