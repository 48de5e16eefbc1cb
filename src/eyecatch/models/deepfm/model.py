"""Guo et al., "DeepFM: A Factorization-Machine based Neural Network for CTR Prediction", 2017."""

from torch import Tensor

from eyecatch.models.deepfm.settings import DeepFmSettings
from eyecatch.models.fields import FieldRanker
from eyecatch.models.layers import mlp
from eyecatch.models.ranker import Inputs, Schema


class DeepFm(FieldRanker):
    """The sum of each field's own weight, of all pairs' dot products, and of an MLP."""

    def __init__(self, settings: DeepFmSettings, schema: Schema) -> None:
        # A vector's last number is its own weight.
        super().__init__(settings, schema, settings.dim + 1)
        self.top = mlp([self.width, *settings.hidden, 1])

    def forward(self, inputs: Inputs) -> Tensor:
        fields, flat = self.embed(inputs)
        sums = fields.sum(1)
        twice_the_pairs = sums.square() - fields.square().sum(1)
        logits: Tensor = sums[:, -1] + twice_the_pairs[:, :-1].sum(1) / 2 + self.top(flat).view(-1)
        return logits
