"""Which model suits a dataset, and which of its settings follow from the dataset."""

from pathlib import Path
from typing import Any

from eyecatch.api.kinds import Kind
from eyecatch.data import AnyDataset, Dataset
from eyecatch.errors import EyecatchError
from eyecatch.media import MODALITIES, TEXT, holds_vectors
from eyecatch.media.settings import BUILT_IN, VGG, resolve_encoder
from eyecatch.models import MODELS, settings_class
from eyecatch.models.settings import CNN


def default_model(dataset: AnyDataset) -> str:
    """Choose the model that uses all that a dataset has."""
    if not isinstance(dataset, Dataset):
        return "siamese" if dataset.spec.pairs else "classifier"
    if not dataset.summary.rows["valid"]:
        return "item-knn"
    if dataset.raw_features:
        return "dicm"
    return "din" if dataset.spec.events.has_histories else "dcn"


def likely_models(dataset: AnyDataset) -> list[str]:
    """List the built-in models that are worth offering for a dataset."""
    if not isinstance(dataset, Dataset):
        return [default_model(dataset)]
    events = dataset.spec.events
    pairs = events.user and events.item
    has = {"dicm": dataset.raw_features, "din": events.item, "two-tower": pairs, "item-knn": pairs}
    return [model for model in MODELS if Kind.of(model).data == "events" and has.get(model, True)]


def require_suited(model: str, dataset: AnyDataset) -> None:
    """Refuse a model that learns from another kind of data."""
    settings_class(model)  # A misspelt name would pass for a click model of the user's own.
    table = "events" if isinstance(dataset, Dataset) else dataset.spec.table
    if (needed := Kind.of(model).data) != table:
        raise EyecatchError(
            f"{model} learns from [{needed}], but {dataset.ref} is a dataset of [{table}].",
            f"Leave out --model, to train {default_model(dataset)}.",
        )


def with_encoder(settings: dict[str, Any], dataset: AnyDataset) -> dict[str, Any]:
    """Name the encoder of a model of labelled examples in a way that outlives the command."""
    if isinstance(dataset, Dataset):
        return settings
    modality, encoders = MODALITIES[dataset.summary.modality], dataset.spec.encoders
    encoder = str(settings.get("encoder") or encoders.of(modality))
    # Texts are encoded by a network that learns, and without a download, that is the CNN.
    if encoder == CNN or (modality, encoder) == (TEXT, TEXT.built_in):
        return settings | {"encoder": CNN}
    own = (modality.built_in, *[VGG] * (modality.name == "image"))
    if holds_vectors(encoder) or (encoder in BUILT_IN and encoder not in own):
        raise EyecatchError(
            f'"{encoder}" can\'t encode the {modality.noun}s that this model will be given.',
            f"Set encoder to {CNN}, or to a model such as {modality.model}.",
        )
    return settings | {"encoder": resolve_encoder(encoder, Path.cwd())}
