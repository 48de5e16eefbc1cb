"""Train an embedding table that lives outside the graph: a dict, which grows as ids turn up."""

from collections import defaultdict

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from eyecatch import graph

DIM = 8

torch.manual_seed(0)
table = defaultdict(lambda: torch.zeros(DIM))


def push(gradients, ids):
    for id, gradient in zip(ids.tolist(), gradients, strict=True):
        table[id] -= 0.5 * gradient


@graph.host(out=lambda ids: graph.tensor(len(ids), DIM), backward=push)
def fetch(ids):
    return torch.stack([table[id] for id in ids.tolist()])


context, top = nn.Linear(4, DIM), nn.Linear(DIM, 1)
optimiser = torch.optim.SGD([*context.parameters(), *top.parameters()], lr=0.002)


@graph.extract
def step(ids, features, labels):
    rows = fetch(ids)
    # The graph works this out while the host looks the rows up.
    hidden = context(features).tanh()
    return binary_cross_entropy_with_logits(top(rows + hidden).view(-1), labels, reduction="sum")


for number in range(61):
    ids = torch.randint(100, (64,)) * 1_000_003
    loss = step(ids, torch.randn(64, 4), (ids % 2).float())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if number % 20 == 0:
        print(f"step {number}: loss {loss / 64:.2f}, {len(table)} rows on the host")
