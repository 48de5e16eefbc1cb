"""The kinds of content that an item can have, and the words that users know them by."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Modality:
    """One kind of content. Each becomes raw features in the same way."""

    name: str
    """Its key under `[encoders]`, and the name of its tower."""
    key: str
    """Its key under `[items]` and in a summary, its option, and its folder in a dataset."""
    noun: str
    """What one item has."""
    built_in: str
    """The encoder that needs no download."""
    model: str
    """A Hugging Face model that suits it."""
    suffixes: tuple[str, ...] = ()
    """Of its files, if it comes in files."""


IMAGE = Modality(
    "image",
    "images",
    "photo",
    "pixels",
    "microsoft/resnet-18",
    (".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"),
)
TEXT = Modality("text", "text", "text", "ngrams", "sentence-transformers/all-MiniLM-L6-v2")
AUDIO = Modality(
    "audio",
    "audio",
    "clip",
    "log-mel",
    "openai/whisper-tiny",
    (".aif", ".aiff", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav"),
)
MODALITIES = {modality.name: modality for modality in (IMAGE, TEXT, AUDIO)}


class UnreadableError(Exception):
    """Content that can't be encoded. The message is the reason, in a few words."""
