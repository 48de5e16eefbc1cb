"""Train a small network on the digits. It only prints: the queue makes curves of that."""

import argparse
import os

import torch
from torch import nn

import eyecatch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lr", type=float, required=True)
lr = parser.parse_args().lr

rows = eyecatch.open_dataset(os.environ["EYECATCH_DATASET"]).train.rows
pixels, digits = torch.tensor(rows["numeric"].copy()), torch.tensor(rows["rating"].copy()).long()

torch.manual_seed(0)  # Every run starts from the same weights, and sees the same batches.
network = nn.Sequential(nn.Linear(pixels.shape[1], 32), nn.ReLU(), nn.Linear(32, 10))
optimiser = torch.optim.SGD(network.parameters(), lr)
for iteration in range(1, 301):
    batch = torch.randint(len(digits), (64,))
    loss = nn.functional.cross_entropy(network(pixels[batch]), digits[batch])
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if iteration % 50 == 0:
        print(f"Iteration {iteration}, loss = {loss.item():.4f}")
