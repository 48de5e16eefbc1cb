"""Zhou et al., "Deep Interest Network for Click-Through Rate Prediction", KDD 2018."""

import torch
from torch import Tensor

from eyecatch.models.din.settings import DinSettings
from eyecatch.models.layers import AttentivePooling, Ragged, mlp
from eyecatch.models.ranker import Inputs, Ranker, Schema


class Din(Ranker):
    """An MLP over a row's features, its candidate, and the history that bears on the candidate."""

    def __init__(self, settings: DinSettings, schema: Schema) -> None:
        super().__init__(settings, schema)
        self.settings, self.dim = settings, settings.dim
        self.interest = AttentivePooling(self.dim, settings.attention)
        width = (schema.fields + 3) * self.dim + 2 * schema.numeric + 1 + self.extend(schema)
        self.top = mlp([width, *settings.hidden, 1])

    def forward(self, inputs: Inputs) -> Tensor:
        history = inputs.history
        candidates, keys, extra = self.represent(inputs, history)
        interest = self.interest(candidates, keys, history)
        length = history.lengths.to(keys.dtype).log1p()[:, None].expand_as(interest[:, :1]) / 2
        features = [inputs.fields.flatten(1), inputs.numeric, length, *extra]
        logits: Tensor = self.top(
            torch.cat([*features, candidates, interest, candidates * interest], dim=1)
        )
        return logits.view(-1).to(keys.dtype)

    def extend(self, schema: Schema) -> int:
        """Add the layers that `represent` needs, and return the width of its extra features."""
        return 0

    def represent(self, inputs: Inputs, history: Ragged) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Return candidates `[rows, dim]`, keys `[items, dim]`, and extra features."""
        return inputs.candidates.take(inputs.items), inputs.items, []
