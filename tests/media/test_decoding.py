import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from eyecatch.media.decoding import UnreadableError, decode, fit_square

RED, WHITE = (200, 30, 30), (255, 255, 255)


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def plain(mode, colour):
    return Image.new(mode, (8, 8), colour)


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        pytest.param(saved(plain("L", 90), "JPEG"), (90, 90, 90), id="grey"),
        pytest.param(saved(plain("RGB", RED).quantize(), "GIF"), RED, id="palette"),
        pytest.param(saved(plain("RGB", RED).convert("CMYK"), "JPEG"), RED, id="cmyk"),
        pytest.param(saved(plain("I;16", 90 * 257), "PNG"), (90, 90, 90), id="16-bit"),
        pytest.param(saved(plain("I;16B", 90 * 257), "TIFF"), (90, 90, 90), id="big-endian"),
        pytest.param(saved(plain("RGB", RED), "WEBP"), RED, id="webp"),
        pytest.param(saved(plain("RGBA", (0, 0, 0, 0)), "PNG"), WHITE, id="clear"),
        pytest.param(saved(plain("LA", (0, 128)), "PNG"), (127, 127, 127), id="half-clear"),
        pytest.param(saved(plain("P", 0), "PNG", transparency=0), WHITE, id="clear-palette"),
    ],
)
def test_every_kind_of_picture_becomes_rgb_on_white(content, colour):
    assert decode(content, 8).getpixel((4, 4)) == pytest.approx(colour, abs=4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_photo_taken_sideways_is_turned_upright(kind):
    upright = Image.new("RGB", (32, 64), WHITE)
    upright.paste(RED, (0, 0, 32, 32))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image = decode(saved(upright.rotate(90, expand=True), kind, exif=exif), 64)
    assert image.size == (32, 64)
    assert image.getpixel((16, 8)) == pytest.approx(RED, abs=8)


def test_a_large_jpeg_is_decoded_small_but_not_too_small():
    assert 160 <= decode(saved(Image.new("RGB", (1600, 400)), "JPEG"), 160).width < 320


@pytest.mark.parametrize("side", [12_000, 100_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_absurd_pixel_count_is_refused_from_the_header_alone(side):
    content = bytearray(saved(plain("RGB", RED), "PNG"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(UnreadableError, match="million pixels"):
        decode(bytes(content), 160)


def test_a_tall_picture_is_padded_and_not_cropped():
    image = Image.new("RGB", (20, 80))
    image.paste(RED, (0, 0, 20, 10))
    square = fit_square(image, 40)
    assert tuple(square[0, 20]) == RED
    assert (square[:, :15] == 255).all()
    assert (square[:, 25:] == 255).all()
    assert not square[-1, 15:25].any()


def test_a_sliver_keeps_a_pixel():
    assert np.any(fit_square(Image.new("RGB", (2000, 1)), 32) == 0)
