"""Files from the Hugging Face Hub."""

from pathlib import Path

from eyecatch.errors import EyecatchError
from eyecatch.media.modalities import Modality
from eyecatch.media.store import MediaStore


def pinned_revision(modality: Modality, model: str, store: MediaStore) -> str:
    """Return the commit that this store first saw.

    Otherwise an update on the Hub would put new items' features in another space than the rest.
    """
    if (revision := store.revision(model)) is not None:
        return revision
    store.pin(model, download(modality, model, "config.json").parent.name)
    return pinned_revision(modality, model, store)


def download(modality: Modality, model: str, name: str, revision: str | None = None) -> Path:
    """Return a model's file, in a folder named for its commit. A cached one needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(model, name, revision=revision))
    except (OSError, ValueError) as error:
        raise EyecatchError(
            f'the {modality.name} encoder "{model}" is not a folder, and Hugging Face did not '
            f"supply it: {first_line(error)}",
            "Check the name and the connection. "
            f'{modality.name} = "{modality.built_in}" needs no download.',
        ) from error


def first_line(error: BaseException) -> str:
    """Return the gist of a library's error, which can run to a page."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
