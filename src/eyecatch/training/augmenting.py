"""Moving and mirroring pictures and spectrograms, so that a CNN can't learn them by heart."""

import numpy as np
from numpy.typing import NDArray


def augment(
    grids: NDArray[np.float32],
    draws: NDArray[np.float64],
    shift: float,
    *,
    flip: bool,
    pictures: bool,
) -> NDArray[np.float32]:
    """Change each of `[files, side, side, depth]` as its three uniform `draws` say.

    The edge is repeated into the gap. A spectrogram moves only in time, which is its first axis.
    """
    side = grids.shape[1]
    reach = round(shift * side)
    moves = (draws[:, :2] * (2 * reach + 1)).astype(np.int64) - reach
    down = (np.arange(side) + moves[:, :1]).clip(0, side - 1)
    across = (np.arange(side) + moves[:, 1:] * pictures).clip(0, side - 1)
    if flip and pictures:
        across = np.where(draws[:, 2:] < 0.5, across[:, ::-1], across)
    files = np.arange(len(grids))[:, None, None]
    moved: NDArray[np.float32] = grids[files, down[:, :, None], across[:, None]]
    return moved
