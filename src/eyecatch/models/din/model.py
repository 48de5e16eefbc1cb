"""Zhou et al., "Deep Interest Network for Click-Through Rate Prediction", KDD 2018."""

import torch
from torch import Tensor

from eyecatch.models.din.settings import DinSettings
from eyecatch.models.layers import AttentivePooling, Ragged, mlp
from eyecatch.models.ranker import Inputs, Ranker, Schema


class Din(Ranker):
    """An MLP over a row's features, its candidate, and the history that bears on the candidate."""

    def __init__(self, settings: DinSettings, schema: Schema, extra_width: int = 0) -> None:
        super().__init__(settings, schema)
        self.dim = settings.dim
        self.interest = AttentivePooling(self.dim, settings.attention)
        width = (schema.fields + 3) * self.dim + 2 * schema.numeric + 1 + extra_width
        self.top = mlp([width, *settings.hidden, 1])

    def forward(self, inputs: Inputs) -> Tensor:
        history, rows = inputs.history, len(inputs.fields)
        if len(history.lengths) != rows:
            history = history.shared_by(rows)
        candidates, keys, extra = self.represent(inputs, history)
        interest = self.interest(candidates, keys, history)
        length = history.lengths.to(keys.dtype).log1p()[:, None] / 2
        features = [inputs.fields.flatten(1), inputs.numeric, length, *extra]
        logits: Tensor = self.top(
            torch.cat([*features, candidates, interest, candidates * interest], dim=1)
        )
        return logits.view(-1).to(keys.dtype)

    def represent(self, inputs: Inputs, history: Ragged) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Return candidates `[rows, dim]`, keys `[items, dim]`, and `extra_width` more features."""
        return inputs.candidates.take(inputs.items), inputs.items, []
