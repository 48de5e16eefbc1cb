"""Logistic regression on the water samples, by gradient descent in one extracted graph."""

import numpy as np
import torch
from samples import SAMPLES, east, north, polluted
from torch.nn.functional import binary_cross_entropy

from eyecatch import graph

points = torch.tensor(np.column_stack([east - 5, north - 5, np.ones(SAMPLES)]))
labels = torch.tensor(polluted, dtype=points.dtype)


@graph.extract
def step(weights, number):
    for _ in range(5):
        chances = (points @ weights).sigmoid()
        weights = weights - 0.5 * points.T @ (chances - labels) / SAMPLES
    print(f"round {number}: loss {binary_cross_entropy(chances, labels):.4f}")
    return weights


weights = torch.zeros(3, dtype=points.dtype)
for number in range(20):
    weights = step(weights, number)
right = (points @ weights > 0) == labels
print(f"{right.sum()} of the {SAMPLES} samples are on the right side.")
