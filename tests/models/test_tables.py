"""The models for plain tables, against what their papers and scikit-learn compute."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

import eyecatch
from eyecatch.ams import deduplicate
from eyecatch.data import Spec
from eyecatch.models import model_class, parse_settings
from eyecatch.models.layers import Ragged
from eyecatch.models.ranker import Inputs, Schema


def build(model, **settings):
    """Return a model of three fields and nothing else, and five rows for it."""
    torch.manual_seed(0)
    schema = Schema(3, 0, {}, items=False, histories=False)
    ranker = model_class(model)(parse_settings(model, settings), schema)
    _, (none,) = deduplicate(np.empty(0, np.int64))
    history = Ragged.of(none, torch.zeros(6, dtype=torch.long))
    fields = torch.randn(5, 3, ranker.dim)
    nothing = torch.empty(5, 0)
    return ranker, Inputs(fields, nothing, nothing, {}, none, history, none, nothing, nothing)


def test_deepfm_adds_weights_all_pairs_and_the_mlp():
    ranker, inputs = build("deepfm")
    fields = inputs.fields.unbind(1)
    expected = sum(field[:, -1] for field in fields) + ranker.top(torch.cat(fields, 1)).view(-1)
    for one, other in combinations(fields, 2):
        expected += (one[:, :-1] * other[:, :-1]).sum(1)
    torch.testing.assert_close(ranker(inputs), expected)


@pytest.mark.parametrize("crosses", [1, 2])
def test_each_of_dcns_crosses_adds_one_degree(crosses):
    ranker, inputs = build("dcn", crosses=crosses, cross_rank=4)
    ranker.double().top[-1].weight.data.zero_()
    along = [ranker(inputs._replace(fields=inputs.fields.double() * t)) for t in range(crosses + 3)]
    # The nth differences of a polynomial of degree n are constant.
    differences = torch.stack(along).diff(n=crosses + 1, dim=0)
    torch.testing.assert_close(differences[0], differences[1])
    assert differences.abs().min() > 1e-8


def test_only_the_deep_models_learn_an_interaction(add_log):
    random = np.random.default_rng(0)
    kind, size = random.integers(2, size=6000), random.normal(size=6000)
    table = {
        "kind": kind,
        "size": size,
        "y": random.logistic(size=6000) < 3 * size * (2 * kind - 1),
    }
    dataset = add_log(table, label="y", categorical=["kind"], numeric=["size"])
    aucs = {
        model: eyecatch.train(dataset, model).test.auc for model in ("logistic", "deepfm", "dcn")
    }
    assert aucs["logistic"] < 0.6
    assert min(aucs["deepfm"], aucs["dcn"]) > 0.85


@pytest.mark.parametrize("model", ["deepfm", "dcn"])
def test_preferences_let_a_field_model_rank_new_items(shop, model):
    blind, seeing = (
        eyecatch.train(shop, model, settings={"preferences": on, "epochs": 6}).test.cold_auc
        for on in (False, True)
    )
    assert blind < 0.6 < 0.72 < seeing


def test_frappe_holds_its_quality_and_logistic_matches_scikit_learn(real_data):
    table = pd.read_csv(path := real_data / "frappe" / "usage.csv")
    columns = list(table.columns[1:-1])
    events = {"path": str(path), "label": "used", "split": "split", "categorical": columns}
    dataset = eyecatch.add_dataset(Spec.parse({"name": "frappe", "events": events}, "frappe"))
    train, test = (table[table["split"] == split] for split in ("train", "test"))
    encode = OneHotEncoder(handle_unknown="ignore").fit(train[columns]).transform
    reference = LogisticRegression(max_iter=1000).fit(encode(train[columns]), train["used"])
    expected = roc_auc_score(test["used"], reference.decision_function(encode(test[columns])))
    assert eyecatch.train(dataset, "logistic").test.auc == pytest.approx(expected, abs=0.003)
    for model in ("deepfm", "dcn"):
        assert eyecatch.train(dataset, model).test.auc > 0.945
