"""What every model must do, a user's own too: train, resume, divide, save, load and predict."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import eyecatch
from eyecatch import EyecatchError
from eyecatch.api.kinds import Kind
from eyecatch.models import MODELS, kind_of

OWN = "mine:Pooled"
NETWORKS = [name for name in MODELS if kind_of(name) in ("ranker", "retriever")]
SETTINGS = {"max_steps": 60, "batch_size": 512, "validate_every": 20, "precision": "fp32"}
VARIATIONS = """
class Normed(Pooled):
    def __init__(self, settings, schema):
        super().__init__(settings, schema)
        self.top.insert(1, torch.nn.BatchNorm1d(64))

class Column(Pooled):
    def forward(self, inputs):
        return super().forward(inputs)[:, None]

class Talking(Pooled):
    def forward(self, inputs):
        logits = super().forward(inputs)
        if self.training and torch.is_grad_enabled():
            print(f"mean logit {logits.mean():.4f}")
        return logits

class Bare(Ranker):
    pass
"""


@pytest.fixture(scope="module", autouse=True)
def _own_model(tmp_path_factory):
    """Work in a folder that has the manual's model."""
    page = (Path(__file__).parents[2] / "docs" / "own-model.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert code.count("\n") < 40
    (folder := tmp_path_factory.mktemp("own")).joinpath("mine.py").write_text(code + VARIATIONS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "path", sys.path.copy())
        yield


@pytest.fixture(scope="module", params=[*NETWORKS, OWN])
def trained(request, registered_shop, _own_model):
    """A model's name, its result, and the model, loaded again."""
    result = eyecatch.train(registered_shop, request.param, settings=SETTINGS)
    home = registered_shop.workspace.root
    return request.param, result, eyecatch.load_model(result.run, workspace=home)


@pytest.fixture
def test_rows(shop_files, registered_shop):
    clicks = pd.read_csv(shop_files / "clicks.csv", dtype={"shopper": str, "product": str})
    return clicks.sort_values("time").tail(len(registered_shop.test))


def test_it_learns_and_scores_from_its_files_as_training_measured(trained, test_rows):
    _, result, model = trained
    assert result.test.auc > 0.53
    scores = model.score(test_rows)
    assert roc_auc_score(test_rows["clicked"], scores) == pytest.approx(result.test.auc, abs=1e-6)
    assert model.score(test_rows[:1]) == pytest.approx(scores[:1], abs=1e-6)


def test_it_recommends_the_best_unseen_items_as_it_scores_them(trained, shop_files):
    model, clicks = trained[2], pd.read_csv(shop_files / "clicks.csv", dtype=str)
    user, products = clicks["shopper"][0], model.dataset.featurizer.items.ids.texts.to_pylist()
    found = model.recommend(user, k=5, context={"device": "phone"})
    unseen = sorted(set(products) - set(clicks["product"][clicks["shopper"] == user]))
    scores = model.score(pd.DataFrame({"shopper": user, "product": unseen, "device": "phone"}))
    assert [item.score for item in found.items] == pytest.approx(np.sort(scores)[:-6:-1], abs=1e-5)
    for item in found.items:
        assert scores[unseen.index(item.id)] == pytest.approx(item.score, abs=1e-5)


def test_unknown_ids_all_get_the_unknown_row(trained, test_rows):
    rows = pd.concat([test_rows[:1]] * 3).assign(shopper=["a", "b", None], product=["x", "y", "z"])
    scores = trained[2].score(rows)
    assert np.isfinite(scores).all()
    assert scores == pytest.approx([scores[0]] * 3, abs=1e-6)


def test_broken_off_and_resumed_on_two_ranks_it_ends_the_same(
    trained, shop, test_rows, monkeypatch
):
    name, result, model = trained
    learn = (task_class := Kind.of(name).task).learn

    def fail_late(task, batch, step):
        if step == 45:
            raise MemoryError
        return learn(task, batch, step)

    monkeypatch.setattr(task_class, "learn", fail_late)
    with pytest.raises(MemoryError):
        eyecatch.train(shop, name, name="broken", settings=SETTINGS)
    assert eyecatch.resume("broken", ranks=2).best_step == result.best_step
    assert eyecatch.open_run("broken").record().resumed_at == [40]
    scores = eyecatch.load_model("broken").score(test_rows)
    np.testing.assert_allclose(scores, model.score(test_rows), atol=2e-3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("mine:Poled", "can't be imported"),
        ("yours:Pooled", "No module"),
        ("mine:mlp", "not a model"),
        ("mine:Bare", "self.dim"),
        ("mine:Column", "one logit a row"),
    ],
)
def test_a_model_that_cannot_be_found_or_used_is_named(shop, model, message):
    with pytest.raises(EyecatchError, match=message):
        eyecatch.train(shop, model)


def test_a_model_that_prints_trains_as_one_graph_to_the_same_end(shop, capsys):
    results, means = [], []
    for mode in ("eager", "extracted"):
        settings = SETTINGS | {"max_steps": 20, "graph": mode}
        results.append(eyecatch.train(shop, "mine:Talking", settings=settings).test.logloss)
        means.append([float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()])
    assert len(means[0]) >= 20
    assert means[1] == pytest.approx(means[0], abs=1e-3)
    assert results[1] == pytest.approx(results[0], abs=1e-4)


def test_running_statistics_are_saved_and_changed_code_is_named(shop, monkeypatch):
    run = eyecatch.train(shop, "mine:Normed", settings={"max_steps": 7}).run
    assert eyecatch.load_model(run).scorer.model.top[1].num_batches_tracked == 7
    monkeypatch.setattr("mine.Normed", sys.modules["mine"].Pooled)
    with pytest.raises(EyecatchError, match="other layers"):
        eyecatch.load_model(run)
