"""Logistic regression over one-hot ids and categories, and scaled numbers."""

import torch
from torch import Tensor, nn

from eyecatch.models.logistic.settings import LogisticSettings
from eyecatch.models.ranker import Inputs, Ranker, Schema


class Logistic(Ranker):
    """Each id's weight is its row of a table that is one wide. Histories play no part."""

    dim = 1

    def __init__(self, settings: LogisticSettings, schema: Schema) -> None:
        super().__init__(settings, schema)
        self.weights = nn.Parameter(torch.zeros(2 * schema.numeric))
        self.intercept = nn.Parameter(torch.zeros(()))

    def forward(self, inputs: Inputs) -> Tensor:
        ids = inputs.fields.sum((1, 2)) + inputs.candidates.take(inputs.items).view(-1)
        return ids + (inputs.numeric * self.weights).sum(1) + self.intercept
