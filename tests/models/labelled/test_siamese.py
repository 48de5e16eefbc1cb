import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, cross_entropy, softplus

import eyecatch
from eyecatch.models.siamese import texts
from eyecatch.models.siamese.model import Siamese
from eyecatch.models.siamese.settings import SiameseSettings
from eyecatch.ranks.exchange import Exchange
from eyecatch.training.matching import MatchTask

CNN = {"encoder": "cnn", "dim": 8, "precision": "fp32", "device": "cpu"}


@torch.no_grad()
def test_a_padded_batch_scores_as_the_formula_does_pair_by_pair(monkeypatch):
    monkeypatch.setitem(texts.BLOCK_TOKENS, "cpu", 8)
    torch.manual_seed(0)
    model = Siamese(SiameseSettings(**CNN), None, pretrained=True)
    match = model.match
    for weights in match.parameters():
        weights.normal_()
    left, right = ["a b c", "d", "a b c", "e f"], ["g", "a h i j k l", "b m", "g"]

    def states(text):
        tokens = torch.tensor(model.encoder.tokenize([text]))
        return model.encoder.encode(tokens, torch.ones_like(tokens))[0]

    expected = []
    for one, other in zip(map(states, left), map(states, right), strict=True):
        closest = cosine_similarity(one[:, None], other, dim=2).amax(1)
        importance = (one @ match.importance / one.norm(dim=1)).softmax(0)
        cosines = torch.stack(
            [cosine_similarity(one.mean(0), other.mean(0), 0), closest @ importance]
        )
        expected.append((cosines - 0.6) @ match.scales + match.bias)
    torch.testing.assert_close(model(*model.inputs(left, right)), torch.stack(expected))


@pytest.mark.parametrize("answered", [True, False])
def test_a_questions_loss_is_on_average_that_of_all_its_rows(answered):
    dataset = eyecatch.open_dataset("questions")
    task = MatchTask(dataset, "siamese", SiameseSettings(**CNN), 0, Exchange())
    train = dataset.rows("train").to_pandas()
    number, rows = next(q for q in train.groupby("question") if q[1]["label"].any() == answered)
    labels = torch.tensor(rows["label"].to_numpy(), dtype=torch.float32)
    with torch.no_grad():
        logits = task.model(*task.model.inputs(rows["left"].tolist(), rows["right"].tolist()))
        losses = [task._loss(np.array([number]), step).item() for step in range(200)]
    log_losses = (
        softplus(logits * (1 - 2 * labels)).sum() * train["question"].nunique() / len(train)
    )
    expected = log_losses + cross_entropy(logits, labels / labels.sum().clamp(min=1))
    assert np.mean(losses) == pytest.approx(expected.item(), rel=1e-5 if answered else 0.1)
