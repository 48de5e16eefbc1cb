"""Work for the ranks that `test_launcher.py` starts."""

import hashlib
import time

import torch

import eyecatch
import eyecatch.training.clicks
from eyecatch.models import parse_settings
from eyecatch.ranks import watch
from eyecatch.training import ClickTask


def hang(_, exchange):
    watch.PATIENCE = 1
    if exchange.rank == 1:
        time.sleep(600)
    exchange.gather(None)


def train_towers(_, exchange):
    torch.set_num_threads(1)
    # Rank 1 is on an older machine.
    eyecatch.training.clicks.has_fast_bf16 = lambda device: exchange.rank != 1
    settings = parse_settings("dicm", {"batch_size": 100, "device": "cpu"})
    task = ClickTask(eyecatch.open_dataset("demo"), "dicm", settings, 0, exchange)
    digests = []
    for step, batch in zip(range(5), task.batches(0, 0), strict=False):
        task.learn(batch, step)
        weights = torch.nn.utils.parameters_to_vector(task.model.parameters()).detach()
        digests.append(hashlib.sha256(weights.numpy()).hexdigest())
    return exchange.gather(digests)
