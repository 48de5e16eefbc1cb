"""Rankers that take everything about a row as fields of one width, and let those interact."""

import torch
from torch import Tensor, nn

from eyecatch.models.layers import sum_pooling
from eyecatch.models.preferences import Preferences
from eyecatch.models.ranker import Inputs, Ranker, Schema
from eyecatch.models.settings import FieldSettings

NUMBER_RANGE = 0.1


class FieldRanker(Ranker):
    """The user, each column, the candidate and the pooled history are a field each."""

    def __init__(self, settings: FieldSettings, schema: Schema, dim: int) -> None:
        super().__init__(settings, schema)
        self.dim, self.schema = dim, schema
        # A number's field is one vector times its value, or another if it is missing.
        self.numbers = nn.Parameter(
            torch.empty(2, schema.numeric, dim).uniform_(-1, 1) * NUMBER_RANGE
        )
        self.preferences = Preferences.of(self, settings, schema) if settings.preferences else None
        fields = schema.fields + schema.numeric + schema.items + schema.histories
        self.width = fields * dim + (self.preferences.width if self.preferences else 0)

    def embed(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return `[rows, fields, dim]`, and `[rows, width]`: those flat, with any preferences."""
        schema, history = self.schema, inputs.history
        fields, extra = [inputs.fields], []
        if schema.numeric:
            fields.append((inputs.numeric.unflatten(1, (2, -1))[..., None] * self.numbers).sum(1))
        if schema.items:
            candidates = inputs.candidates.take(inputs.items)
            fields.append(candidates[:, None])
            if schema.histories:
                fields.append(sum_pooling(inputs.items, history).expand_as(candidates)[:, None])
            if self.preferences:
                extra = self.preferences(inputs, candidates, history)
        joined = torch.cat(fields, dim=1) if fields[1:] else inputs.fields
        flat = joined.flatten(1)
        return joined, torch.cat([flat, *extra], dim=1) if extra else flat
