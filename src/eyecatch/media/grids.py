"""What a network that learns from scratch takes for raw features: pixels, or a spectrogram."""

from functools import partial

import numpy as np
from PIL import Image

from eyecatch.media.decoding import THUMBNAIL_SIDE, decode, fit_square, make_thumbnail
from eyecatch.media.encoders import Decoded, Encoder, EncoderChoice, fingerprint_of
from eyecatch.media.log_mel import RATE, log_mel
from eyecatch.media.modalities import IMAGE, Modality
from eyecatch.media.sound import decode_sound


def choose_grid(modality: Modality, side: int) -> EncoderChoice:
    """Encode as `[side, side, channels]`, flattened: colours, or levels by time and band."""
    decode_one = partial(_picture if modality == IMAGE else _spectrogram, side=side)
    encoder = Encoder(decode_one, partial(np.stack, dtype=np.float32))
    return EncoderChoice(fingerprint_of("grid", modality.name, side), lambda: encoder)


def _picture(content: bytes, side: int) -> Decoded:
    image = decode(content, max(side, THUMBNAIL_SIDE))
    return Decoded(fit_square(image, side).ravel(), make_thumbnail(image))


def _spectrogram(content: bytes, side: int) -> Decoded:
    """The clip is stretched to fill the square, so that its tempo counts for little."""
    levels = Image.fromarray(log_mel(decode_sound(content, RATE)).astype(np.float32))
    return Decoded(np.asarray(levels.resize((side, side), Image.Resampling.BILINEAR)).ravel())
