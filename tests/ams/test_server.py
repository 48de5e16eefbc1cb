import numpy as np
import pytest
import torch
from torch import nn

from eyecatch.ams import TableLayout, TrainingServer
from eyecatch.ams.server import DAMPING
from eyecatch.data import RawFeatures
from eyecatch.data.raw_features import Part
from eyecatch.ranks.exchange import Exchange

LAYOUT = TableLayout({"item": 5, "user": 3}, width=4)


@pytest.fixture
def raw():
    return torch.randn(100, 6, generator=torch.Generator().manual_seed(0)).bfloat16()


@pytest.fixture
def server(raw):
    present, bits = np.arange(100) != 7, raw.view(torch.int16).numpy()
    old, new = np.arange(60, 7, -1), np.r_[:7, 50:100]
    outdated = np.where(old[:, None] < 50, bits[old], 0)
    features = {"image": RawFeatures([Part(old, outdated), Part(new, bits[new])], present)}
    towers = nn.ModuleDict({"image": nn.Linear(6, 2)})
    return TrainingServer(LAYOUT, towers, features, Exchange(), seed=0, device=torch.device("cpu"))


def test_a_rows_first_value_does_not_depend_on_the_tables_sizes():
    grown = TableLayout({"item": 50_000, "user": 30}, width=4)
    small, large = (layout.split(layout.initial_vectors(3), "") for layout in (LAYOUT, grown))
    assert torch.equal(small["item"], large["item"][:5])
    assert torch.equal(small["user"], large["user"][:3])
    assert not torch.equal(small["item"][:3], small["user"])
    assert not torch.equal(LAYOUT.initial_vectors(3), LAYOUT.initial_vectors(4))


@pytest.mark.parametrize("ranks", [2, 4, 7])
def test_a_rank_starts_with_its_own_rows_of_the_same_tables(ranks):
    whole = LAYOUT.split(LAYOUT.initial_vectors(3), "")
    for rank in range(ranks):
        layout = TableLayout(LAYOUT.sizes, 4, rank, ranks)
        for name, rows in layout.split(layout.initial_vectors(3), "").items():
            assert torch.equal(rows, whole[name][rank::ranks])


def test_only_rows_that_were_looked_up_move_and_they_follow_adagrad(server):
    before, ids = server.vectors.clone(), np.array([1, 6])
    reference = before[ids].clone().requires_grad_()
    adagrad = torch.optim.Adagrad([reference], lr=0.1, eps=DAMPING)
    # With one gradient across a row, row-wise Adagrad is plain Adagrad.
    for slopes in torch.tensor([[1.0, -2.0], [3.0, 0.5]]):
        (server.fetch(ids, ids)[0].sum(1) @ slopes).backward()
        server.update(lr=0.1)
        (reference.sum(1) @ slopes).backward()
        adagrad.step()
        adagrad.zero_grad()
    before[ids] = reference.detach()
    torch.testing.assert_close(server.vectors, before)


def test_the_tower_gives_the_same_when_frozen_and_zeros_without_an_image(server, raw):
    items = np.array([2, 7, 20, 55, 99])
    expected = server.towers["image"](raw[items].float()) * torch.tensor([[1], [0], [1], [1], [1]])
    for each in (server, server.freeze(server.towers)):
        torch.testing.assert_close(each.fetch(items[:1], items)[1]["image"], expected)
