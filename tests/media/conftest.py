import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from eyecatch.media import IMAGE, EncoderSettings, encode_media


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def draw(tmp_path):
    """Write `count` different square pictures, and return their paths."""

    def draw(count, side=32):
        paths = [tmp_path / f"{number}.png" for number in range(count)]
        for number, path in enumerate(paths):
            blobs = np.random.default_rng(number).integers(0, 256, (4, 4, 3), np.uint8)
            Image.fromarray(blobs).resize((side, side)).save(path)
        return paths

    return draw


@pytest.fixture
def encode(store):
    """Return the features of `paths`, and how many had to be encoded."""

    def encode(paths, image="pixels", store=store, **settings):
        with encode_media(
            IMAGE, paths, EncoderSettings(image=str(image), **settings), store
        ) as features:
            return features.read(np.arange(len(paths))), features.encoded

    return encode


@pytest.fixture
def features_of(tmp_path_factory):
    """Return the features of texts or clips, from a store that has seen none of them."""

    def features_of(modality, sources, encoder=None):
        settings = EncoderSettings(**{modality.name: str(encoder or modality.built_in)})
        with encode_media(modality, sources, settings, tmp_path_factory.mktemp("store")) as found:
            return found.read(np.arange(len(sources)))

    return features_of


@pytest.fixture
def start_encoding(tmp_path, store):
    """Encode the drawn pictures in a new process, between the statements `before` and `after`."""

    def start_encoding(image="pixels", before="", after=""):
        script = f"""
import sys
from pathlib import Path
from eyecatch.media import IMAGE, EncoderSettings, encode_media
paths = sorted(Path({str(tmp_path)!r}).glob("*.png"))
{before}
features = encode_media(IMAGE, paths, EncoderSettings(image={str(image)!r}), Path({str(store)!r}))
{after}
"""
        pipe = subprocess.PIPE
        return subprocess.Popen([sys.executable, "-c", script], stdout=pipe, stderr=pipe, text=True)

    return start_encoding
