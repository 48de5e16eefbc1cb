"""Ge et al., "Image Matters" (the Deep Image CTR Model), CIKM 2018."""

from torch import Tensor, nn

from eyecatch.models.dicm.settings import DicmSettings
from eyecatch.models.din.model import Din
from eyecatch.models.layers import Ragged
from eyecatch.models.preferences import Preferences
from eyecatch.models.ranker import Inputs, Schema


class Dicm(Din):
    """DIN, with a tower for each modality, which embeds the candidate and the history alike."""

    settings: DicmSettings

    def extend(self, schema: Schema) -> int:
        settings = self.settings
        self.preferences = Preferences.of(self, settings, schema)
        # An id's row then only has to learn what the content doesn't show.
        self.as_id = nn.ModuleDict(
            {name: nn.Linear(settings.tower[-1], self.dim, bias=False) for name in self.towers}
        )
        return self.preferences.width

    def represent(self, inputs: Inputs, history: Ragged) -> tuple[Tensor, Tensor, list[Tensor]]:
        ids, pick = inputs.items, inputs.candidates.take
        seen = sum((self.as_id[name](each) for name, each in inputs.outputs.items()), start=ids)
        candidate_ids = pick(ids)
        candidates = pick(seen) if self.settings.candidate_image else candidate_ids
        keys = seen if self.settings.history_images else ids
        return candidates, keys, self.preferences(inputs, candidate_ids, history)
