"""From a file's bytes to upright RGB pixels."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from eyecatch.media.modalities import UnreadableError

# Pillow knows more, but some of those run outside programs on the file.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
MAX_PIXELS = 120_000_000
THUMBNAIL_SIDE = 128
WHITE = (255, 255, 255)


def decode(content: bytes, side: int) -> Image.Image:
    """Return the picture as upright RGB on white. A large JPEG is reduced, but not below `side`."""
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.draft(None, _fitted(image, side))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return _to_rgb(image)
    except Image.DecompressionBombError:
        raise UnreadableError(f"over {MAX_PIXELS // 10**6} million pixels") from None
    except UnidentifiedImageError:
        raise UnreadableError("not an image" if content else "empty") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's parsers raise errors of many types on damaged files.
        truncated = "truncated" in str(error).lower()
        raise UnreadableError("truncated" if truncated else "damaged") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit greys at 255, which leaves them all but white.
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, WHITE)
        image = Image.alpha_composite(background, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _fitted(image: Image.Image, side: int) -> tuple[int, int]:
    scale = side / max(image.size)
    return max(1, round(image.width * scale)), max(1, round(image.height * scale))


def fit_square(image: Image.Image, side: int) -> NDArray[np.uint8]:
    """Return `[side, side, 3]`: the whole picture, centred on white. A crop would cut products."""
    fitted = image.resize(_fitted(image, side), Image.Resampling.BICUBIC, reducing_gap=3)
    square = Image.new("RGB", (side, side), WHITE)
    square.paste(fitted, ((side - fitted.width) // 2, (side - fitted.height) // 2))
    return np.asarray(square)


def make_thumbnail(image: Image.Image) -> bytes:
    """Return a JPEG small enough that most fit in one page of the store."""
    size = _fitted(image, min(THUMBNAIL_SIDE, max(image.size)))
    small = image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
    small.save(jpeg := io.BytesIO(), "JPEG", quality=80, comment=b"")
    return jpeg.getvalue()
