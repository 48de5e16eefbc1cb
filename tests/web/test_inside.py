import base64
import io
import zipfile

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.metrics import roc_curve
from torch import nn

import eyecatch
from eyecatch.scoring.diagnostics import diagnose
from eyecatch.tracking import Histogram
from eyecatch.tracking.distributions import SHARES, Distribution
from eyecatch.tracking.projection import Projection
from eyecatch.web.workbench.diagram import lay_out

RUN = {"name": "first"}


@pytest.fixture
def trained(shop):
    return eyecatch.train(shop, "dicm", name="first", settings={"epochs": 6, "batch_size": 256})


def test_the_roc_lies_on_that_of_scikit_learn():
    random = np.random.default_rng(0)
    scores = random.random(5000).round(2)
    labels = random.random(5000) < scores
    found = diagnose(labels, scores, None, 1)["all"]
    expected = set(zip(*roc_curve(labels, scores, drop_intermediate=False)[:2], strict=True))
    assert {(0, 0), (1, 1)} <= set(zip(found.roc.x, found.roc.y, strict=True)) <= expected
    assert np.trapezoid(found.roc.y, found.roc.x) == pytest.approx(found.auc, abs=1e-3)


def test_true_chances_are_calibrated_though_non_clicks_were_thinned():
    random = np.random.default_rng(0)
    scores = random.random(200_000) / 5
    labels = random.random(len(scores)) < scores
    kept = labels | (random.random(len(scores)) < 0.2)
    line = diagnose(labels[kept], scores[kept], None, 0.2)["all"].calibration
    assert line.y == pytest.approx(line.x, abs=0.015)


@pytest.mark.parametrize("width", [8, 600])
def test_the_projection_is_that_of_scikit_learn(width):
    vectors = np.random.default_rng(0).normal(3, 1, (500, width)) * 0.7 ** np.arange(width)
    points, shares = Projection(vectors.astype(np.float32)).components
    assert shares == pytest.approx((pca := PCA(3).fit(vectors)).explained_variance_ratio_, abs=1e-4)
    assert np.abs(np.corrcoef(points.T, pca.transform(vectors).T).diagonal(3)).min() > 0.999


@pytest.mark.parametrize(
    "vectors", [np.zeros((0, 4)), np.ones((1, 1)), [[np.nan, 1e30], [np.inf, 0]]]
)
def test_any_vectors_can_be_projected(vectors):
    points, _ = Projection(np.asarray(vectors, np.float32)).components
    assert points.shape == (len(vectors), 3)
    assert np.isfinite(points).all()


def test_a_distribution_has_the_values_quantiles():
    values = np.random.default_rng(0).normal(size=50_000)
    found = Distribution.of(
        [Histogram.of(values, 1), Histogram.of([np.nan], 2), Histogram.of([2], 3)]
    )
    assert (found.steps, found.not_finite) == ([1, 3], [2])
    assert [each[0] for each in found.quantiles] == pytest.approx(
        np.quantile(values, SHARES), abs=0.02
    )
    assert sum(found.ridges[3]) == 1


def test_a_shared_module_is_one_box_even_in_a_loop():
    shared = nn.Linear(4, 4)
    with eyecatch.start_run("loop") as run:
        run.graph(
            nn.Sequential(shared, nn.ReLU(), shared, nn.Sequential(nn.Linear(4, 1))),
            torch.ones(2, 4),
        )
    graph = eyecatch.open_run("loop").graph()
    boxes = {box.name: box for box in lay_out(graph, ["3"]).boxes}
    assert set(boxes) == {"(input)", "0", "1", "3", "(output)"}
    assert (len(boxes["0"].node.uses), boxes["3"].gives, boxes["3"].opens) == (2, [[2, 1]], True)
    assert boxes["(input)"].y < boxes["0"].y < boxes["3"].y < boxes["(output)"].y
    assert len({(box.x, box.y) for box in boxes.values()}) == 5


def test_a_profile_counts_every_row(client, shop):
    splits = client.get("/api/dataset/profile?name=demo").json()["splits"]
    for split in shop.splits:
        found = splits[split.name]
        assert sum(found["rows"]) == sum(found["history_lengths"]) == len(split)
        assert np.dot(found["rows"], found["label_rates"]) == pytest.approx(
            split.rows["label"].sum()
        )


def test_the_views_agree_with_the_model(client, trained, shop_files, tmp_path):
    parts = client.get("/api/run/quality", params=RUN | {"split": "test"}).json()["parts"]
    assert (parts["all"]["auc"], parts["cold"]["auc"]) == (trained.test.auc, trained.test.cold_auc)

    answer = client.post(
        "/api/run/recommendations", params=RUN, json={"user": "S0001", "k": 3}
    ).json()
    best = eyecatch.recommend("first", "S0001", k=3).items
    assert [each["id"] for each in answer["items"]] == [each.id for each in best]
    question = {"user": "S0001", "item": best[0].id}
    reasons = client.post("/api/run/reasons", params=RUN, json=question).json()
    assert reasons
    assert {each["id"] for each in reasons} <= {each["id"] for each in answer["history"]}

    with zipfile.ZipFile(
        io.BytesIO(client.get("/api/run/bundle.zip", params=RUN).content)
    ) as archive:
        archive.extractall(tmp_path)
    Image.open(shop_files / "photos" / "P0007.png").save(photo := tmp_path / "new.png")
    eyecatch.add_items(tmp_path / "bundle", images=photo)
    model = eyecatch.load_model(tmp_path / "bundle")
    scores = {f"S{n:04}": model.score_items(f"S{n:04}", ["new"]).scores[0] for n in range(400)}
    audience = client.post("/api/run/audience", params=RUN, content=photo.read_bytes()).json()
    assert audience[0]["id"] == max(scores, key=scores.get)
    assert [each["score"] for each in audience] == pytest.approx(
        [scores[e["id"]] for e in audience], abs=1e-5
    )
    assert (
        "unusable"
        in client.post("/api/run/audience", params=RUN, content=b"no photo").json()["error"]
    )
    assert (
        "can't answer" in client.post("/api/run/classes", params=RUN, content=b"").json()["error"]
    )


def test_the_projector_finds_points_and_their_neighbours(client):
    vectors = np.float32([[1, 0], [0, 1], [5, 1], [-1, 0]])
    with eyecatch.start_run("first") as run:
        pictures = [None, np.zeros((4, 4), np.uint8), None, None]
        run.embedding("words", vectors, labels=["cats", "dog", "cat", "x"], thumbnails=pictures)

    def get(path, **more):
        return client.get(f"/api/run/embedding{path}", params=RUN | {"embedding": "words"} | more)

    assert list(base64.b64decode(get("").json()["pictured"])) == [0, 1, 0, 0]
    assert get("/search", search="cat").json() == [2, 0]
    assert [each["point"] for each in get("/neighbours", point=0).json()] == [2, 1, 3]
    assert Image.open(io.BytesIO(get("/thumbnail", point=1).content)).size == (4, 4)
    assert get("/neighbours", point=-1).status_code == 422
