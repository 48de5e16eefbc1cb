"""From a file's bytes to one channel of samples, at the rate that an encoder wants."""

import io

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from eyecatch.media.modalities import UnreadableError

# Whisper hears no more than this, and attention's cost grows with the square of the length.
MAX_SECONDS = 30
MOST_HOURS = 3
# A shorter clip would leave an encoder with too few frames to average.
MIN_SECONDS = 0.1
# Some programs store floats at the scale of 32-bit integers. Much more would overflow when squared.
LOUDEST = 1e10


def decode_sound(content: bytes, rate: int) -> NDArray[np.float32]:
    """Return `[samples]` of the clip's first `MAX_SECONDS`, its channels mixed down."""
    if not content:
        raise UnreadableError("empty")
    try:
        with soundfile.SoundFile(io.BytesIO(content)) as file:
            if file.frames > MOST_HOURS * 3600 * file.samplerate:
                raise UnreadableError(f"over {MOST_HOURS} hours long")
            channels = file.read(MAX_SECONDS * file.samplerate, "float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise UnreadableError("not audio, or damaged") from error
    if not len(channels):
        raise UnreadableError("no samples")
    if not (np.abs(channels) < LOUDEST).all():
        raise UnreadableError("samples that are not finite, or absurdly large")
    samples: NDArray[np.float32] = soxr.resample(channels.mean(axis=1), file.samplerate, rate)
    lacking = round(MIN_SECONDS * rate) - len(samples)
    return np.pad(samples, (0, lacking)) if lacking > 0 else samples
