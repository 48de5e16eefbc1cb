"""Wang et al., "DCN V2: Improved Deep & Cross Network", WWW 2021, in its parallel form."""

from itertools import pairwise, starmap

import torch
from torch import Tensor, addcmul, nn

from eyecatch.models.dcn.settings import DcnSettings
from eyecatch.models.fields import FieldRanker
from eyecatch.models.layers import mlp
from eyecatch.models.ranker import Inputs, Schema


class Dcn(FieldRanker):
    """Each cross layer multiplies the input by a linear map of the layer before, and adds that."""

    def __init__(self, settings: DcnSettings, schema: Schema) -> None:
        super().__init__(settings, schema, settings.dim)
        width, rank = self.width, settings.cross_rank
        # Two thin matrices are only worth it where they are smaller than the square one.
        widths = [width, rank, width] if 2 * rank < width else [width, width]
        self.crosses = nn.ModuleList(
            nn.Sequential(*starmap(nn.Linear, pairwise(widths))) for _ in range(settings.crosses)
        )
        self.crossed = nn.Linear(width, 1, bias=False)
        self.top = mlp([width, *settings.hidden, 1])

    def forward(self, inputs: Inputs) -> Tensor:
        fields, flat = self.embed(inputs)
        # Under autocast, one rounding here spares every layer a slow product of two types.
        if torch.is_autocast_enabled(device := flat.device.type):
            flat = flat.to(torch.get_autocast_dtype(device))
        crossed = flat
        for cross in self.crosses:
            crossed = addcmul(crossed, flat, cross(crossed))
        logits: Tensor = (self.crossed(crossed) + self.top(flat)).view(-1).to(fields.dtype)
        return logits
