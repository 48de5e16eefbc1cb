"""What every ranker's `forward` must do, odd data, and what each of DICM's switches does."""

import numpy as np
import pandas as pd
import pytest
import torch

from eyecatch import EyecatchError, train
from eyecatch.ams import deduplicate
from eyecatch.models import MODELS, kind_of, model_class, parse_settings
from eyecatch.models.layers import Ragged, Shared
from eyecatch.models.ranker import Inputs, Schema

IDS = {"user": "shopper", "item": "product", "time": "time", "label": "clicked"}
RANKERS = [model for model in MODELS if kind_of(model) == "ranker"]
every_ranker = pytest.mark.parametrize("model", RANKERS)
every_network = pytest.mark.parametrize("model", [*RANKERS, "two-tower"])
every_model = pytest.mark.parametrize("model", [*RANKERS, "two-tower", "item-knn"])


def build(model, **settings):
    torch.manual_seed(0)
    return model_class(model)(parse_settings(model, settings), Schema(1, 1, {"image": 8}))


def inputs_of(histories, candidates=(0, 1), dim=16):
    """Four items, of which 0 and 1 are candidates, and 2 and 3 are for histories."""
    torch.manual_seed(1)
    _, (_, picked, entries) = deduplicate(
        np.arange(4), np.array(candidates), np.concatenate(histories)
    )
    return Inputs(
        fields=torch.randn(2, 1, dim),
        numeric=torch.randn(2, 2),
        items=torch.randn(4, dim),
        outputs={"image": torch.randn(4, 64 if dim == 64 else 32, requires_grad=True)},
        candidates=picked,
        rivals=picked,
        item_numeric=torch.empty(4, 0),
        new=torch.zeros(4, dtype=torch.bool),
        history=Ragged.of(entries, torch.tensor([0, *map(len, histories)]).cumsum(0)),
    )


@every_network
def test_one_history_serves_many_candidates(model):
    ranker = build(model)
    one, own = (inputs_of([[2, 3]] * count, dim=ranker.dim) for count in (1, 2))
    shared = one._replace(history=Shared.one(one.history.items))
    torch.testing.assert_close(ranker(shared), ranker(own))


@every_network
def test_forward_is_one_graph_that_never_waits_for_a_value(model):
    ranker = build(model)
    inputs = inputs_of([[2, 3], [3]], dim=ranker.dim)
    compiled = torch.compile(ranker, fullgraph=True, backend="eager")
    torch.testing.assert_close(compiled(inputs), ranker(inputs))


@pytest.mark.parametrize("pooling", ["sum", "max", "attentive", "multi-query"])
@pytest.mark.parametrize(("candidate", "history"), [(True, True), (True, False), (False, True)])
def test_dicm_sees_just_the_images_that_are_switched_on(pooling, candidate, history):
    ranker = build("dicm", pooling=pooling, candidate_image=candidate, history_images=history)
    inputs = inputs_of([[2, 3], [3]])
    ranker(inputs).sum().backward()
    seen = inputs.outputs["image"].grad.any(dim=1).tolist()
    assert seen == [candidate, candidate, history, history]


def test_images_rank_items_that_training_never_saw(shop):
    assert train(shop, model="dicm").test.cold_auc > 0.75
    assert train(shop, model="din").test.cold_auc < 0.6


@every_model
def test_random_labels_are_not_learned(model, shop_files, add_log):
    clicks = pd.read_csv(shop_files / "clicks.csv")
    clicks["clicked"] = np.random.default_rng(0).integers(2, size=len(clicks))
    dataset = add_log(clicks, items={"images": str(shop_files / "photos")}, **IDS)
    assert train(dataset, model).test.auc == pytest.approx(0.5, abs=0.04)


def test_random_labels_are_not_learned_through_overlapping_splits(add_log):
    random = np.random.default_rng(0)
    sizes = {"shopper": 300, "product": 20_000, "clicked": 2}
    log = {column: random.integers(size, size=12_000) for column, size in sizes.items()}
    log |= {"time": range(12_000), "part": random.choice(["train", "valid", "test"], 12_000)}
    dataset = add_log(log, split="part", **IDS)
    assert train(dataset, "din").test.auc == pytest.approx(0.5, abs=0.03)


@every_ranker
def test_empty_histories_and_a_last_batch_of_one_row_train(model, shop_files, add_log):
    clicks = pd.read_csv(shop_files / "clicks.csv").head(200).assign(shopper=range(200))
    dataset = add_log(clicks, items={"images": str(shop_files / "photos")}, **IDS)
    assert dataset.summary.splits["train"].history.max == 0
    result = train(dataset, model, settings={"epochs": 2, "batch_size": len(dataset.train) - 1})
    assert result.steps == 4
    assert 0 < result.test.logloss < 2


def test_a_plain_table_with_gaps_is_learned(add_log):
    random = np.random.default_rng(0)
    size, colour = random.lognormal(0, 2, 6000), random.choice(["red", "blue"], 6000)
    gap = random.random(6000) < 0.3
    odds = np.where(gap, 3, np.log(size) * np.where(colour == "red", 1, -1))
    table = {"size": np.where(gap, np.nan, size), "colour": colour}
    table["y"] = random.logistic(size=6000) < odds
    dataset = add_log(table, label="y", categorical=["colour"], numeric=["size"])
    result = train(dataset, "din")
    assert result.test.auc > 0.82
    assert result.test.gauc is result.test.cold_auc is None


def test_a_table_of_numbers_alone_is_learned(add_log):
    random = np.random.default_rng(0)
    x = random.normal(size=2000)
    dataset = add_log({"x": x, "y": random.logistic(size=2000) < 2 * x}, label="y", numeric=["x"])
    assert train(dataset, "din").test.auc > 0.8


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("dcim", {}, 'Did you mean "dicm"'),
        ("din", {"epoch": 1}, 'Did you mean "epochs"'),
        ("din", {"lr": "fast"}, "lr: .*'fast'"),
        ("din", {"lr": "nan"}, "lr: .*finite"),
        ("din", {"hidden": "200,0"}, "hidden"),
        ("dcn", {"pooling": "max"}, "Set preferences=true"),
        ("dicm", {"pooling": "mean"}, "'multi-query'"),
        ("dicm", {"candidate_image": False, "history_images": False}, "Train the model din"),
    ],
)
def test_a_bad_setting_is_named(model, settings, message):
    with pytest.raises(EyecatchError, match=message):
        parse_settings(model, settings)


@pytest.mark.parametrize("typed", ["64,32", "[64, 32]", "64 32"])
def test_widths_are_read_as_people_type_them(typed):
    assert parse_settings("din", {"hidden": typed}).hidden == (64, 32)
