"""A bundle scores as its run does, anywhere, and takes new items."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from PIL import Image

import eyecatch
from eyecatch import EyecatchError
from eyecatch.data import Spec
from eyecatch.models import MODELS, kind_of

OF_CLICKS = [name for name in MODELS if kind_of(name) in ("ranker", "retriever", "neighbours")]
EXAMPLE = Path(__file__).parents[2] / "examples" / "onnx" / "score.py"
NO_TORCH = "import runpy, sys; sys.modules['torch'] = None; runpy.run_path(sys.argv.pop(1))"


@pytest.mark.parametrize("name", OF_CLICKS)
def test_the_workspace_a_bundle_and_the_endpoint_agree(name, store, bundle, serving):
    items = [*store.items["product"][::7], "no such item"]
    folder = bundle(name)
    with serving(folder) as client:
        for user in (store.user, "a stranger"):
            rows = store.rows(items, user).assign(time="2100-01-01")
            expected = store.model(name).score(rows)
            assert eyecatch.load_model(folder).score(rows) == pytest.approx(expected, abs=1e-5)
            for chosen in (slice(None), slice(1)):
                asked = {"user": user, "items": items[chosen], "context": store.context}
                answer = client.post("/score", json=asked).json()
                assert answer["scores"] == pytest.approx(expected[chosen], abs=1e-5)
            assert answer["unknown"]["user"] == (user != store.user)


@pytest.mark.parametrize("name", ["dicm", "dcn", "two-tower"])
def test_onnx_agrees_without_torch(name, store, tmp_path):
    eyecatch.export(store.run(name), folder := tmp_path / "bundle", onnx=True, workspace=store.home)
    assert b"site-packages" not in (folder / "onnx" / "model.onnx").read_bytes()
    products = [*store.items["product"][::9], "no such item"]
    context = [f"{column}={value}" for column, value in store.context.items()]
    for user, items in ((store.user, products), ("a stranger", products[:1])):
        command = [sys.executable, "-c", NO_TORCH, EXAMPLE, folder, user, *items, *context]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        scores = [float(line.split()[-1]) for line in lines.splitlines()]
        assert scores == pytest.approx(store.model(name).score(store.rows(items, user)), abs=1e-5)
    if name == "two-tower":
        inputs = {"user": [1], "history": [2, 3], "items": [4, 5], "context.hour": [np.nan]}
        inputs |= {"context.device": [2], "context.flags": [1]}
        session = onnxruntime.InferenceSession(folder / "onnx" / "model.onnx")
        scores, vector = session.run(None, {key: np.array(each) for key, each in inputs.items()})
        vectors = np.load(folder / "onnx" / "item-vectors.npy")
        assert vectors[[4, 5]] @ vector == pytest.approx(scores, abs=1e-5)


def test_it_holds_no_pickle_and_no_path(store):
    places = [str(place).encode() for place in (store.folder, store.photos)]
    for path in (path for path in store.bundle("dicm").rglob("*") if path.is_file()):
        assert path.suffix in (".json", ".npy", ".arrow", ".safetensors")
        assert not any(place in path.read_bytes() for place in places), path


def test_rows_older_than_its_histories_and_a_folder_in_use_are_refused(store, tmp_path):
    with pytest.raises(EyecatchError, match=r"line 2: this row is older"):
        eyecatch.predict(store.bundle("din"), store.folder / "clicks.csv")
    with pytest.raises(EyecatchError, match="there already"):
        eyecatch.export(store.run("din"), store.bundle("din"), workspace=store.home)
    with pytest.raises(EyecatchError, match="ONNX"):
        eyecatch.export(store.run("item-knn"), tmp_path / "b", onnx=True, workspace=store.home)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["bundle.json", "model.safetensors", "data/histories/items.npy"])
def test_a_half_copied_bundle_is_refused(name, bundle):
    folder = bundle("din")
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(EyecatchError, match=f"half copied: {name}"):
        eyecatch.load_model(folder)


def test_two_stages_share_what_was_added_to_either(store, bundle):
    ranker, recall = bundle("din"), bundle("two-tower")
    for folder, id in ((ranker, "one"), (recall, "other")):
        eyecatch.add_items(folder, store.items[:1].assign(product=id))
    found = eyecatch.recommend(ranker, store.user, recall=recall, allow=np.array(["one", "other"]))
    assert {item.id for item in found.items} == {"one", "other"}
    assert len(eyecatch.recommend(ranker, store.user, allow="one").items) == 1


def test_a_delay_still_reaches_back_past_the_newest_clicks(add_log, tmp_path):
    random = np.random.default_rng(0)
    log = {"user": random.integers(5, size=900), "item": random.integers(80, size=900)}
    log |= {"time": range(900), "label": random.integers(2, size=900)}
    roles = {role: role for role in log}
    run = eyecatch.train(add_log(log, history_length=3, history_delay="100s", **roles), "din").run
    eyecatch.export(run, tmp_path / "bundle")
    rows = pd.DataFrame({"user": 1, "item": 2, "time": [900, 950, 2000]})
    expected = eyecatch.load_model(run).score(rows)
    assert len(set(expected)) == 3
    assert eyecatch.load_model(tmp_path / "bundle").score(rows) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["dicm", "two-tower", "item-knn"])
def test_an_added_item_scores_as_a_cold_item_like_it_does(name, store, bundle, tmp_path):
    catalogue = store.dataset.featurizer.items
    [cold] = catalogue.ids.lookup(np.flatnonzero(catalogue.rows == 0)[-1:])
    (photos := tmp_path / "photos").mkdir()
    shutil.copy(next(store.photos.rglob(f"{cold}.*")), photos / "twin.png")
    twin = store.items[store.items["product"] == cold].assign(product="twin")
    folder = bundle(name)
    assert eyecatch.add_items(folder, twin, images=photos) == ["twin"]

    model = eyecatch.load_model(folder)
    added, expected, nothing = model.score(store.rows(["twin", cold, "no such item"]))
    assert added == pytest.approx(expected, abs=1e-5)
    assert name == "item-knn" or added != pytest.approx(nothing, abs=1e-4)
    where = {"brand": twin["brand"].item()}
    [found] = model.recommend(store.user, allow=["twin"], where=where, context=store.context).items
    assert (found.id, found.score) == ("twin", pytest.approx(added, abs=1e-5))


def test_a_bad_item_adds_nothing(store, bundle, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    Image.new("RGB", (9, 9)).save(photos / "good.png")
    (photos / "bad.png").write_text("text")
    with pytest.raises(EyecatchError, match=r'"bad" is unusable \(not an image'):
        eyecatch.add_items(folder := bundle("dicm"), images=photos)
    assert eyecatch.load_model(folder).score_items(None, ["good"]).unknown.items == ["good"]


def test_ready_vectors_are_added_as_vectors(add_log, tmp_path):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(41, 6))
    np.savez(tmp_path / "all.npz", ids=range(41), vectors=vectors)
    np.savez(tmp_path / "new.npz", ids=["twin"], vectors=vectors[40:])
    np.savez(tmp_path / "narrow.npz", ids=["twin"], vectors=vectors[40:, :5])
    log = pd.DataFrame(
        random.integers([9, 40, 2], size=(600, 3)), columns=["user", "item", "label"]
    )
    log.to_csv(tmp_path / "log.csv", index=False)
    events = {"path": "log.csv"} | {role: role for role in log}
    spec = Spec.parse({"name": "v", "events": events, "encoders": {"image": "all.npz"}}, "spec")
    run = eyecatch.train(eyecatch.add_dataset(spec.at(tmp_path)), settings={"max_steps": 5}).run
    eyecatch.export(run, folder := tmp_path / "bundle")
    with pytest.raises(EyecatchError, match="6 wide"):
        eyecatch.add_items(folder, images=tmp_path / "narrow.npz")
    eyecatch.add_items(folder, images=tmp_path / "new.npz")
    added, expected, other = eyecatch.load_model(folder).score_items(1, ["twin", 40, "x"]).scores
    assert added == pytest.approx(expected, abs=1e-6)
    assert added != other
