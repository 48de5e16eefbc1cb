import pytest

from eyecatch.errors import EyecatchError
from eyecatch.media import IMAGE, EncoderSettings


@pytest.mark.parametrize(
    ("image", "is_local"),
    [
        ("microsoft/resnet-18", False),
        ("pixels", False),
        ("models/mine", True),
        ("./absent", True),
        ("absent.npz", True),
    ],
)
def test_local_paths_are_taken_from_the_specs_folder(image, is_local, tmp_path):
    for folder in ("models/mine", "pixels"):
        (tmp_path / folder).mkdir(parents=True)
    resolved = EncoderSettings(image=image).resolved(tmp_path)
    assert resolved.image == (str(tmp_path / image) if is_local else image)
    assert resolved.is_vectors(IMAGE) == image.endswith(".npz")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"image": "pixels", "image_layer": -2}, "image_layer has no effect"),
        ({"image": "ready.parquet", "image_size": 64}, "image_size has no effect"),
        ({"image_layer": []}, "names no layer"),
        ({"image_layer": "last"}, "names no layer"),
        ({"image_size": 0}, "image_size"),
    ],
)
def test_senseless_settings_are_refused(values, message):
    with pytest.raises(EyecatchError, match=message):
        EncoderSettings.parse(values, "shop.toml")
