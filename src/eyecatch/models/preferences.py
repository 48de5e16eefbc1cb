"""What a ranker adds in order to see its items' content."""

from collections.abc import Sequence

from torch import Tensor, nn

from eyecatch.errors import EyecatchError
from eyecatch.models.layers import PreferenceExtractor, Ragged, Tower
from eyecatch.models.ranker import Inputs, Ranker, Schema
from eyecatch.models.settings import PreferenceSettings


class Preferences(nn.Module):
    """A preference extractor for each modality that the model sees."""

    def __init__(self, extractors: dict[str, PreferenceExtractor]) -> None:
        super().__init__()
        self.extractors = nn.ModuleDict(extractors)
        self.width = sum(extractor.width for extractor in extractors.values())

    @classmethod
    def of(cls, ranker: Ranker, settings: PreferenceSettings, schema: Schema) -> "Preferences":
        """Make them for a ranker, and give it the towers whose outputs they read."""
        modalities = choose_modalities(settings.modalities, schema)
        for modality in modalities:
            ranker.towers[modality] = Tower(schema.raw_widths[modality], settings.tower)
        if settings.candidate_image and settings.history_images:
            ranker.taste_weight = settings.taste_weight
        extractors = {
            modality: PreferenceExtractor(
                settings.tower[-1],
                ranker.dim,
                settings.attention,
                pooling=settings.pooling,
                candidate=settings.candidate_image,
                history=settings.history_images,
            )
            for modality in modalities
        }
        return cls(extractors)

    def forward(self, inputs: Inputs, candidate_ids: Tensor, history: Ragged) -> list[Tensor]:
        """Given the candidates' id vectors `[rows, dim]`, return features, `width` in all."""
        return [
            self.extractors[modality](inputs.candidates.take(each), candidate_ids, each, history)
            for modality, each in inputs.outputs.items()
        ]


def choose_modalities(wanted: Sequence[str] | None, schema: Schema) -> list[str]:
    """Keep the dataset's order, so that the order in the setting changes no weight's place."""
    if not schema.raw_widths:
        raise EyecatchError(
            "this model needs images, text or audio, and the dataset has none.",
            "Set one under [items] and add it again, or train a model that needs none, as din.",
        )
    wanted = wanted or list(schema.raw_widths)
    for modality in wanted:
        if modality not in schema.raw_widths:
            raise EyecatchError(
                f"modalities names {modality}, but the dataset has only "
                f"{' and '.join(schema.raw_widths)}.",
                f"Leave {modality} out, or set it under [items] and add the dataset again.",
            )
    return [modality for modality in schema.raw_widths if modality in wanted]
