"""A user's taste in one modality, from the items in their history."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from eyecatch.models.layers.pooling import AttentivePooling, sum_pooling
from eyecatch.models.layers.ragged import Ragged
from eyecatch.models.settings import Pooling


class PreferenceExtractor(nn.Module):
    """Pools a history's tower outputs, and compares them with the candidate's (Ge et al. 2018).

    Attention is asked by the candidate's own output where the model may see it, and otherwise by
    its ids. Multi-query pooling asks with both.
    """

    def __init__(
        self,
        dim: int,
        id_dim: int,
        attention: Sequence[int],
        *,
        pooling: Pooling,
        candidate: bool,
        history: bool,
    ) -> None:
        super().__init__()
        self.pooling, self.candidate = pooling if history else None, candidate
        attentive = self.pooling in ("attentive", "multi-query")
        by_content = attentive and candidate
        by_ids = attentive and (pooling == "multi-query" or not candidate)
        self.by_content = AttentivePooling(dim, attention) if by_content else None
        self.by_ids = AttentivePooling(dim, attention) if by_ids else None
        self.id_query = nn.Linear(id_dim, dim) if by_ids else None
        pooled = max(by_content + by_ids, 1) * history
        self.width = dim * (2 * pooled + 1 if candidate else pooled)

    def forward(
        self, candidates: Tensor, candidate_ids: Tensor, outputs: Tensor, history: Ragged
    ) -> Tensor:
        """Map `[rows, dim]`, `[rows, id_dim]` and all items' `[items, dim]` to `[rows, width]`."""
        pooled = []
        if self.pooling == "sum":
            pooled.append(sum_pooling(outputs, history))
        if self.pooling == "max":
            pooled.append(history.max(outputs))
        pooled = [each.expand(candidates.shape[0], -1) for each in pooled]
        if self.by_content:
            pooled.append(self.by_content(candidates, outputs, history))
        if self.by_ids and self.id_query:
            pooled.append(self.by_ids(self.id_query(candidate_ids), outputs, history))
        if self.candidate:
            pooled += [candidates, *(candidates * taste for taste in pooled)]
        return torch.cat(pooled, dim=1)
