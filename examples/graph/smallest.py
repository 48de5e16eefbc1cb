"""The smallest case: a matrix product, a print, and an addition with a local function's result."""

import numpy as np
import torch

from eyecatch import graph


@graph.host(out=graph.like(0))
def local(h):
    return np.sort(h.numpy(), axis=None).reshape(h.shape)


@graph.extract
def step(x, w):
    h = x @ w
    print(h)
    return h + local(h)


x, w = torch.tensor([[4.0, 3.0], [2.0, 1.0]]), torch.eye(2)
graph.explain(step, x, w)
print(step(x, w))
