"""New items' photos, text and clips, as the raw features that a model's towers take."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from eyecatch.errors import EyecatchError
from eyecatch.media import MODALITIES, Modality
from eyecatch.media.encoders import Encoder
from eyecatch.media.features import BATCH_SIZE, decoding_threads
from eyecatch.media.modalities import UnreadableError
from eyecatch.scoring.model import Model
from eyecatch.scoring.scorer import Scorer
from eyecatch.serving.bundle import Source
from eyecatch.serving.journal import Item, Journal


class Embedder:
    """Turns items' content into the raw features that one model's towers take."""

    def __init__(self, source: Source, model: Model) -> None:
        self.stored, scorer = model.dataset, model.scorer
        names = scorer.server.outputs if isinstance(scorer, Scorer) else ()
        self.modalities = [MODALITIES[name] for name in names]
        self._encoder = cache(lambda modality: source.encoder(modality).load())

    def key(self, modality: Modality) -> tuple[str, str]:
        """Say which of an item's `features` are those that the model takes."""
        return modality.name, self.stored.summary.media[modality].encoder or ""

    def embed(
        self, items: Sequence[Item], modality: Modality, journal: Journal | None = None
    ) -> list[Item]:
        """Fill in the features that items lack, and return the items that gained any.

        The contents of items that were read from a `journal` are still there.
        """
        key, name = self.key(modality), modality.name
        lacking = [item for item in items if name in item.contents and key not in item.features]
        for start in range(0, len(lacking), BATCH_SIZE):
            batch = [
                (item, journal.content(item, name) if journal else item.contents[name])
                for item in lacking[start : start + BATCH_SIZE]
            ]
            for (item, _), raw in zip(batch, self._encode(modality, batch), strict=True):
                item.features[key] = raw
        self._check_widths(modality, items)
        return lacking

    def _encode(self, modality: Modality, batch: list[tuple[Item, bytes]]) -> list[bytes]:
        if self.stored.spec.encoders.is_vectors(modality):
            raise EyecatchError(
                f'{modality.name}: the model takes ready vectors, but "{batch[0][0].id}" has '
                f"a {modality.noun}.",
                "Give its vector, made as the dataset's were.",
            )
        encoder: Encoder = self._encoder(modality)
        values = decode_all(encoder, modality, batch)
        return [row.astype(np.float32).tobytes() for row in encoder.encode(values)]

    def _check_widths(self, modality: Modality, items: Sequence[Item]) -> None:
        key, width = self.key(modality), self.stored.raw_features[modality.name].width
        for item in items:
            raw = item.features.get(key)
            if raw is None and (modality.name, "") in item.features:
                raise EyecatchError(
                    f'vectors: "{item.id}" has a ready vector, but the model has an encoder.',
                    f"Give its {modality.noun}.",
                )
            if raw is not None and len(np.frombuffer(raw, np.float32)) != width:
                raise EyecatchError(
                    f'vectors: the {modality.name} vector of "{item.id}" isn\'t {width:,} wide.',
                    "Make it as the dataset's were made.",
                )


def decode_all(
    encoder: Encoder, modality: Modality, batch: Sequence[tuple[Item, bytes]]
) -> list[object]:
    """Decode items' contents, and name the first that can't be."""

    def decode(given: tuple[Item, bytes]) -> object:
        try:
            return encoder.decode(given[1]).value
        except UnreadableError as error:
            raise EyecatchError(
                f'{modality.name}: the {modality.noun} of "{given[0].id}" is unusable ({error}).',
                "Mend it or leave it out.",
            ) from None

    with decoding_threads() as pool:
        return list(pool.map(decode, batch))
