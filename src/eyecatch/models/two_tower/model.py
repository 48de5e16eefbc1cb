"""Yi et al., "Sampling-Bias-Corrected Neural Modeling for Large Corpus Item Recommendations",
RecSys 2019.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from eyecatch.models.layers import Ragged, Tower, mlp
from eyecatch.models.preferences import choose_modalities
from eyecatch.models.ranker import Inputs, Ranker, Schema
from eyecatch.models.two_tower.settings import TwoTowerSettings

HALF_LIVES = (1.0, 8.0, torch.inf)
"""In entries. A history is pooled once for each, so that the newest clicks can count most."""


class TwoTower(Ranker):
    """The user's tower never sees the candidate, so all items can be embedded beforehand."""

    half_lives: Tensor

    def __init__(self, settings: TwoTowerSettings, schema: Schema) -> None:
        super().__init__(settings, schema)
        self.dim = dim = settings.dim
        if settings.preferences and (schema.raw_widths or settings.modalities):
            for modality in choose_modalities(settings.modalities, schema):
                self.towers[modality] = Tower(schema.raw_widths[modality], settings.tower)
        self.as_id = nn.ModuleDict(
            {name: nn.Linear(settings.tower[-1], dim, bias=False) for name in self.towers}
        )
        self.numbers = nn.Parameter(torch.zeros(2 * schema.item_numeric, dim))
        self.own_fields = [f for f in range(schema.fields) if f not in schema.item_fields]
        self.own_numeric = schema.numeric - schema.item_numeric
        self.register_buffer("half_lives", torch.tensor(HALF_LIVES), persistent=False)
        self.new_boost, content = settings.new_boost, len(self.towers) * settings.tower[-1]
        self.mix = nn.Parameter(torch.full((len(HALF_LIVES), dim + content), 1 / len(HALF_LIVES)))
        width = (len(self.own_fields) + len(HALF_LIVES)) * dim + 2 * self.own_numeric + 1
        self.user = mlp([width, *settings.hidden, dim])

    def forward(self, inputs: Inputs) -> Tensor:
        items = self.embed_items(inputs)
        return (self.embed_users(inputs, items) * inputs.candidates.take(items)).sum(1)

    def embed_items(self, inputs: Inputs) -> Tensor:
        """Return `[items, width]`: id, attributes and content summed; the content; a boost.

        In a part of its own, content can only be matched with content. That carries over to new
        items, where the sum has learned the old ones by heart.
        """
        summed, boost = (
            inputs.items + inputs.item_numeric @ self.numbers,
            torch.zeros_like(inputs.items[:, :1]),
        )
        for name, outputs in inputs.outputs.items():
            summed = summed + self.as_id[name](outputs)
            favoured = inputs.new[:, None] & (outputs != 0).any(1, keepdim=True)
            boost = boost.masked_fill(favoured, self.new_boost)
        return torch.cat([summed, *inputs.outputs.values(), boost], dim=1)

    def embed_users(self, inputs: Inputs, items: Tensor) -> Tensor:
        """Return `[rows, width]`, from the user, the context, and the history's `items`."""
        history, rows = inputs.history, inputs.fields.shape[0]
        pooled = self._pool(items[:, :-1].contiguous(), history).expand(rows, -1, -1)
        length = history.lengths.to(items.dtype).log1p()[:, None].expand(rows, 1) / 2
        numeric = inputs.numeric.unflatten(1, (2, -1))[..., : self.own_numeric]
        features = [inputs.fields[:, self.own_fields], pooled[..., : self.dim], numeric]
        mixed = self.user(torch.cat([*(each.flatten(1) for each in features), length], dim=1))
        users = (pooled * self.mix).sum(1) + pad(mixed, (0, pooled.shape[2] - self.dim))
        return pad(users, (0, 1), value=1.0)

    def _pool(self, items: Tensor, history: Ragged) -> Tensor:
        """Return `[histories, half-lives, width]`. Sums are scaled to keep their size level."""
        pools = []
        for weights in torch.exp2(-history.ages / self.half_lives[:, None]):
            squares = history.sum(torch.ones_like(items[:, :1]), weights.square())
            pools.append(history.sum(items, weights) * squares.clamp(min=1).rsqrt())
        return torch.stack(pools, dim=1)
