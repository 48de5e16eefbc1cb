import shutil
from itertools import count

import numpy as np
import pytest
import soundfile
from PIL import Image

import eyecatch
from eyecatch import EyecatchError
from eyecatch.data import LabelledSpec
from eyecatch.data.labelled.files import reading_files

SPLITS = ("train", "valid", "test")


@pytest.fixture
def draw(tmp_path):
    """Fill each folder with so many pictures, all different."""
    shades = count()

    def draw(sizes):
        for folder, size in sizes.items():
            (tmp_path / folder).mkdir(parents=True)
            for number in range(size):
                Image.new("L", (4, 4), next(shades)).save(tmp_path / folder / f"{number}.png")

    return draw


@pytest.fixture
def add(tmp_path):
    def add(path, **keys):
        spec = {"name": "pets", "classes": {"path": path, **keys}, "base": tmp_path}
        return eyecatch.add_dataset(LabelledSpec.parse(spec, "spec"))

    return add


def test_each_class_is_split_in_the_shares_and_the_files_are_kept(draw, add, tmp_path):
    draw({"pets/cat": 40, "pets/dog/small": 10, "pets/.trash": 3, "pets/emu": 1})
    dataset = add("pets", test_share=0.2)
    assert dataset.summary.counts == {
        "train": {"cat": 28, "dog": 7, "emu": 1},
        "valid": {"cat": 4, "dog": 1, "emu": 0},
        "test": {"cat": 8, "dog": 2, "emu": 0},
    }
    assert add("pets", test_share=0.2).ref == "pets@1"
    rows = dataset.rows("test").to_pydict()
    originals = [(tmp_path / "pets" / path).read_bytes() for path in rows["path"]]
    shutil.rmtree(tmp_path / "pets")
    with reading_files(dataset.folder, rows["digest"]) as files:
        assert [read() for read in files] == originals


@pytest.mark.parametrize("path", ["pets", {"train": "pets/train", "test": "pets/test"}])
def test_given_folders_are_kept_and_validation_comes_from_train(draw, add, path):
    draw({"pets/train/cat": 10, "pets/train/dog": 10, "pets/test/cat": 3, "pets/test/dog": 4})
    assert add(path).summary.rows == {"train": 18, "valid": 2, "test": 7}


def test_a_train_is_a_class_among_vehicles(draw, add):
    draw({"vehicles/bus": 5, "vehicles/train": 5})
    assert add("vehicles").summary.classes == ["bus", "train"]


def test_a_list_names_files_from_its_own_folder(draw, add, tmp_path):
    draw({"lists/all": 12})
    lines = [f"all/{n}.png 10\n" if n % 2 else f"all\\{n}.png 9\n" for n in range(12)]
    (tmp_path / "lists" / "list.txt").write_text("".join([*lines, "gone.png 9\n"]))
    summary = add("lists/list.txt", columns=["path", "label"], separator=" ").summary
    assert (summary.classes, sum(summary.rows.values())) == (["9", "10"], 12)
    assert summary.warnings[0].endswith("gone.png (missing).")


def test_copies_fall_on_one_side_and_broken_files_are_reported(draw, add, tmp_path):
    draw({"pets/cat": 10, "pets/dog": 10})
    for picture in list(tmp_path.glob("pets/*/*.png")):
        shutil.copy(picture, picture.with_stem(f"copy of {picture.stem}"))
    (tmp_path / "pets" / "cat" / "bad.jpg").write_text("words")
    dataset = add("pets")
    sides = [set(dataset.rows(split)["digest"].to_pylist()) for split in SPLITS]
    assert [len(side) for side in sides] == [16, 2, 2]
    (warning,) = dataset.summary.warnings
    assert warning.endswith("bad.jpg (not an image).")


def test_photos_beside_clips_need_a_choice(draw, add, tmp_path):
    draw({"pets/cat": 4, "pets/dog": 4})
    for number, picture in enumerate(list(tmp_path.glob("pets/*/*.png"))):
        soundfile.write(picture.with_suffix(".wav"), np.full(800, number / 10), 8000)
    with pytest.raises(EyecatchError, match="both photos and clips"):
        add("pets")
    assert add("pets", modality="audio").rows("test")["path"][0].as_py().endswith(".wav")


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"pets": 3}, "in no class's folder"),
        ({"pets/cat": 0}, "holds no photos or clips"),
        ({"pets/cat": 9}, 'only one class, "cat"'),
        ({"pets/cat": 2, "pets/dog": 2}, "too few distinct files"),
        ({"pets/train/cat": 5, "pets/train/dog": 5, "pets/test/dogs": 1}, 'Did you mean "dog"'),
        ({"pots/cat": 3}, "no file matches"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(draw, add, sizes, message):
    draw(sizes)
    with pytest.raises(EyecatchError, match=message):
        add("pets")
    assert eyecatch.list_datasets() == []


@pytest.mark.parametrize("others", [["test_set"], ["test", "val2017"]])
def test_a_folder_that_is_neither_a_split_nor_a_class_is_named(others, draw, add):
    draw({f"pets/{split}/{name}": 4 for split in ("train", *others) for name in ("cat", "dog")})
    with pytest.raises(eyecatch.EyecatchError, match=others[-1]):
        add("pets")


def test_a_class_of_unknown_files_is_not_lost_silently(draw, add, tmp_path):
    draw({"pets/cat": 10, "pets/dog": 10, "pets/frog": 0})
    (tmp_path / "pets" / "frog" / "1.ppm").touch()
    with pytest.raises(eyecatch.EyecatchError, match='"frog" would be lost'):
        add("pets")
