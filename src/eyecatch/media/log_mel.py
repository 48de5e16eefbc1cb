"""Raw features of a clip that need no network: statistics of its log-mel spectrogram."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

RATE = 16_000
WINDOW = 400
HOP = 160
BANDS = 64
STRETCHES = 4
# 60 dB under the clip's loudest band. Below that lie hiss and the traces of codecs.
FLOOR = 1e-6


def _mel_filters() -> NDArray[np.float32]:
    """Return `[frequencies, BANDS]`: triangles, evenly spaced in mels (Davis, Mermelstein 1980)."""
    mels = np.log1p(np.fft.rfftfreq(WINDOW, 1 / RATE) / 700)
    centres, width = np.linspace(0, mels[-1], BANDS + 2, retstep=True)
    triangles: NDArray[np.float64] = 1 - np.abs(mels[:, None] - centres[1:-1]) / width
    return triangles.clip(min=0).astype(np.float32)


FILTERS = _mel_filters()
HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def log_mel(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Map `[samples]` at `RATE` to `[frames, BANDS]`, whatever the clip's loudness."""
    samples = samples / (np.abs(samples).max() or 1)
    spectrum = np.fft.rfft(sliding_window_view(samples, WINDOW)[::HOP] * HANN)
    power = (spectrum.real**2 + spectrum.imag**2) @ FILTERS
    levels: NDArray[np.float32] = np.log(power / (power.max() or 1) + FLOOR)
    return levels


def log_mel_statistics(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Map `[samples]` at `RATE` to `[384]`.

    Each band has its level in each of the clip's stretches, its spread, and how fast it changes.
    """
    levels = log_mel(samples)
    means = [stretch.mean(axis=0) for stretch in np.array_split(levels, STRETCHES)]
    change = np.abs(np.diff(levels, axis=0)).mean(axis=0)
    return np.concatenate([*means, levels.std(axis=0), change], dtype=np.float32)
