"""Photos, text and audio to frozen raw features: finding, decoding, encoding and caching them.

PyTorch and `transformers` are imported only when a network has something to encode.
"""

from eyecatch.media.checking import check_media
from eyecatch.media.features import MediaFeatures, encode_media, encode_with
from eyecatch.media.finding import find_media, walk_media
from eyecatch.media.modalities import AUDIO, IMAGE, MODALITIES, TEXT, Modality
from eyecatch.media.settings import EncoderSettings, holds_vectors
from eyecatch.media.store import MediaStore
from eyecatch.media.vectors import Vectors, read_vectors

__all__ = [
    "AUDIO",
    "IMAGE",
    "MODALITIES",
    "TEXT",
    "EncoderSettings",
    "MediaFeatures",
    "MediaStore",
    "Modality",
    "Vectors",
    "check_media",
    "encode_media",
    "encode_with",
    "find_media",
    "holds_vectors",
    "read_vectors",
    "walk_media",
]
