"""Raw features that need no network: a tiny picture, its colours and the directions of edges."""

import numpy as np
from numpy.typing import NDArray

SIDE = 64
PICTURE_CELLS = 6
COLOUR_LEVELS = 5
EDGE_CELLS = 4
EDGE_DIRECTIONS = 8


class PixelEncoder:
    """Describes layout, colour and pattern, in three parts of similar spread."""

    side = SIDE

    def encode(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Map `[images, side, side, 3]` to `[images, 361]`."""
        values = np.divide(pictures, 255, dtype=np.float32)
        parts = [_tiny_picture(values) / 4, _colours(pictures), _edges(values)]
        return np.concatenate(parts, axis=1, dtype=np.float32)


def _tiny_picture(values: NDArray[np.float32]) -> NDArray[np.floating]:
    starts = np.arange(PICTURE_CELLS) * SIDE // PICTURE_CELLS
    lengths = np.diff(starts, append=SIDE)
    sums = np.add.reduceat(np.add.reduceat(values, starts, axis=1), starts, axis=2)
    return np.reshape(sums / np.outer(lengths, lengths)[..., None], (len(values), -1))


def _colours(pictures: NDArray[np.uint8]) -> NDArray[np.floating]:
    red, green, blue = np.moveaxis(pictures.astype(np.int32) * COLOUR_LEVELS >> 8, -1, 0)
    bins = (red * COLOUR_LEVELS + green) * COLOUR_LEVELS + blue
    # The root keeps the background from drowning out a small product.
    return np.sqrt(_histograms(bins, COLOUR_LEVELS**3) / SIDE**2)


def _edges(values: NDArray[np.float32]) -> NDArray[np.floating]:
    """Histograms of oriented gradients (Dalal and Triggs 2005), on a coarse grid."""
    grey = (values[..., 0] + values[..., 1] + values[..., 2]) / 3
    down, across = np.gradient(grey, axis=(1, 2))
    turns = np.rint(np.arctan2(down, across) * (EDGE_DIRECTIONS / np.pi)).astype(np.int32)
    cell = np.arange(SIDE) * EDGE_CELLS // SIDE
    bins = (cell[:, None] * EDGE_CELLS + cell) * EDGE_DIRECTIONS + turns % EDGE_DIRECTIONS
    strength = _histograms(bins, EDGE_CELLS**2 * EDGE_DIRECTIONS, np.hypot(down, across).ravel())
    return np.sqrt(strength / (SIDE / EDGE_CELLS) ** 2)


def _histograms(
    bins: NDArray[np.integer], width: int, weights: NDArray[np.float32] | None = None
) -> NDArray[np.floating]:
    own_bins = bins + np.arange(len(bins))[:, None, None] * width
    counts = np.bincount(own_bins.ravel(), weights, minlength=len(bins) * width)
    return counts.reshape(-1, width).astype(np.float32)
