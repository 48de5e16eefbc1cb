"""Photos to frozen raw features: finding, decoding, encoding and caching them.

PyTorch and `transformers` are imported only when a network has an image to encode.
"""

from eyecatch.media.features import ImageFeatures, encode_images
from eyecatch.media.finding import find_images
from eyecatch.media.settings import EncoderSettings, holds_vectors
from eyecatch.media.store import ImageStore
from eyecatch.media.vectors import Vectors, read_vectors

__all__ = [
    "EncoderSettings",
    "ImageFeatures",
    "ImageStore",
    "Vectors",
    "encode_images",
    "find_images",
    "holds_vectors",
    "read_vectors",
]
