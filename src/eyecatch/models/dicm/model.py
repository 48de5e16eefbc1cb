"""Ge et al., "Image Matters" (the Deep Image CTR Model), CIKM 2018."""

from torch import Tensor, nn

from eyecatch.errors import EyecatchError
from eyecatch.models.dicm.settings import DicmSettings
from eyecatch.models.din.model import Din
from eyecatch.models.layers import PreferenceExtractor, Ragged, Tower
from eyecatch.models.ranker import Inputs, Schema


class Dicm(Din):
    """DIN, with one tower that embeds the candidate's image and the history's alike."""

    def __init__(self, settings: DicmSettings, schema: Schema) -> None:
        if "image" not in schema.raw_widths:
            raise EyecatchError(
                "dicm needs images, and this dataset has none.",
                "Set images under [items] and add it again, or train the model din.",
            )
        preference = PreferenceExtractor(
            settings.tower[-1],
            settings.dim,
            settings.attention,
            pooling=settings.pooling,
            candidate=settings.candidate_image,
            history=settings.history_images,
        )
        super().__init__(settings, schema, preference.width)
        self.settings, self.preference = settings, preference
        self.towers["image"] = Tower(schema.raw_widths["image"], settings.tower)
        if settings.candidate_image and settings.history_images:
            self.taste_weight = settings.taste_weight
        # An id's row then only has to learn what the picture doesn't show.
        self.as_id = nn.Linear(settings.tower[-1], settings.dim, bias=False)

    def represent(self, inputs: Inputs, history: Ragged) -> tuple[Tensor, Tensor, list[Tensor]]:
        ids, images, pick = inputs.items, inputs.outputs["image"], inputs.candidates.take
        seen = ids + self.as_id(images)
        candidate_ids = pick(ids)
        candidates = pick(seen) if self.settings.candidate_image else candidate_ids
        keys = seen if self.settings.history_images else ids
        return candidates, keys, [self.preference(pick(images), candidate_ids, images, history)]
