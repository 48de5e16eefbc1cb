"""What `siamese` and `classifier` must do with each encoder: train, resume, divide and load."""

import base64
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from safetensors.numpy import load_file

import eyecatch
from eyecatch import EyecatchError, Interrupted
from eyecatch.api.bundles import open_service
from eyecatch.data import LabelledSpec
from eyecatch.training.standalone import StandaloneTask
from eyecatch.web.endpoint import create_app

COMMON = {"precision": "fp32", "validate_every": 20, "max_steps": 80, "epochs": 100}
CNN = {"encoder": "cnn", "size": 16, "channels": [8, 16], "lr": 3e-3}
CASES = {
    "word cnn": ("questions", {"encoder": "cnn", "dim": 16, "lr": 0.02, "negatives": 2}),
    "transformer": ("questions", {"lr": 0.01}),
    # 105 files in batches of 26 end with one row, which leaves the second rank none.
    "picture cnn": ("stripes", CNN | {"flip": True, "batch_size": 26}),
    "picture head": ("stripes", {"lr": 0.03, "dropout": 0, "max_steps": 200}),
    "sound cnn": ("glides", CNN),
    "sound head": ("glides", {}),
}


def some(*names):
    return pytest.mark.parametrize("trained", names, indirect=True)


@pytest.fixture(scope="module")
def results():
    return {}


@pytest.fixture(params=CASES)
def trained(request, results):
    """A dataset's name, the settings, and the result of training the model that suits it."""
    dataset, settings = CASES[request.param]
    if request.param not in results:
        results[request.param] = eyecatch.train(dataset, settings=COMMON | settings, threads=1)
    return dataset, COMMON | settings, results[request.param]


def examples(files, dataset):
    return files / ("pairs.csv" if dataset == "questions" else dataset)


def weights(result):
    return load_file(eyecatch.open_run(result.run).weights)


def test_it_finds_what_was_planted_and_the_loaded_model_agrees(trained):
    dataset, _, result = trained
    assert getattr(result.test, "map" if dataset == "questions" else "accuracy") > 0.85
    evaluated = eyecatch.evaluate(result.run).overall
    assert evaluated.model_dump() == pytest.approx(result.test.model_dump(), abs=1e-3)


@some("word cnn", "transformer", "picture cnn", "sound head")
def test_a_resumed_run_equals_an_unbroken_one(trained, monkeypatch):
    dataset, settings, whole = trained
    learn = StandaloneTask.learn

    def learn_and_interrupt(task, batch, step):
        if step == 12:
            signal.raise_signal(signal.SIGINT)
        return learn(task, batch, step)

    with monkeypatch.context() as patch:
        patch.setattr(StandaloneTask, "learn", learn_and_interrupt)
        with pytest.raises(Interrupted) as stop:
            eyecatch.train(dataset, settings=settings, threads=1)
    resumed = eyecatch.resume(stop.value.run, threads=1)
    assert (resumed.test, resumed.best_step) == (whole.test, whole.best_step)
    np.testing.assert_equal(weights(resumed), weights(whole))


@pytest.mark.parametrize("case", ["word cnn", "picture cnn"])
def test_two_ranks_give_the_result_of_one(case):
    dataset, settings = CASES[case]
    settings = COMMON | settings | {"max_steps": 12}
    one, two = (eyecatch.train(dataset, settings=settings, ranks=n, threads=1) for n in (1, 2))
    assert two.test.model_dump() == pytest.approx(one.test.model_dump(), abs=1e-4)
    for name, tensor in weights(one).items():
        np.testing.assert_allclose(weights(two)[name], tensor, atol=1e-3)


def test_it_loads_from_copies_of_its_own_files_alone(trained, files, tmp_path):
    dataset, _, result = trained
    model = eyecatch.load_model(result.run)
    scores = model.score(examples(files, dataset))
    eyecatch.export(result.run, tmp_path)
    copied = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.suffix for path in copied} == {".json", ".safetensors"}
    assert not any(bytes(files) in path.read_bytes() for path in copied)
    moved = files.rename(files.with_name("moved"))
    try:
        alone = eyecatch.load_model(tmp_path)
        np.testing.assert_array_equal(alone.score(examples(moved, dataset)), scores)
    finally:
        moved.rename(files)
    with pytest.raises(EyecatchError, match="no test split"):
        alone.evaluate()


@some("transformer", "picture head")
def test_it_is_served(trained, files):
    run, photo = trained[2].run, files / "stripes" / "down" / "0.png"
    model, app = eyecatch.load_model(run), create_app(open_service([run]), "token", public=False)
    with TestClient(app, "http://localhost") as client:
        if trained[0] == "questions":
            answer = client.post("/score", json={"left": "ask1", "right": ["tell1", " "]}).json()
            expected = model.score(pd.DataFrame({"q": "ask1", "a": ["tell1", " "]}))
            assert answer["scores"] == pytest.approx(expected, abs=1e-5)
        else:
            sent = [base64.b64encode(photo.read_bytes()).decode()]
            [[best]] = client.post("/classify", json={"files": sent, "k": 1}).json()["files"]
            assert best == {
                "id": "down",
                "score": pytest.approx(model.score(photo).max(), abs=1e-4),
            }
            assert (
                "files.1" in client.post("/classify", json={"files": [*sent, ""]}).json()["error"]
            )


@some("word cnn", "transformer")
def test_a_pair_scores_the_same_in_any_company_and_unknown_text_scores(trained):
    model = eyecatch.load_model(trained[2].run)
    answers = ["tell1", "tell2 " * 500, "", "ünknown 未知 🙂", "tell1"]
    rows = pd.DataFrame(
        {"id": range(5), "q": ["ask1", "ask1", "?", None, "ask1 " * 9], "a": answers}
    )
    predicted = model.predict(rows).to_pandas()
    assert list(predicted) == ["id", "q", "a", "score"]
    assert predicted["score"].between(0, 1).all()
    alone = [model.score(rows[row : row + 1])[0] for row in range(5)]
    np.testing.assert_allclose(alone, predicted["score"], atol=1e-5)


@some("word cnn", "transformer")
def test_the_graph_shows_one_encoder_used_twice(trained):
    root, *nodes = eyecatch.open_run(trained[2].run).graph().nodes
    children = {node.name: node for node in nodes if node.parent == ""}
    assert {name: len(node.uses) for name, node in children.items()} == {"encoder": 2, "match": 1}
    assert root.parameters == sum(node.parameters for node in children.values())


@some("word cnn")
def test_pairs_are_evaluated_by_slice(trained, files):
    rows = pd.read_csv(files / "pairs.csv").assign(half=lambda rows: rows.index // 300)
    evaluation = eyecatch.evaluate(trained[2].run, rows, by="half")
    part = eyecatch.evaluate(trained[2].run, rows.query("half == 1")).overall
    assert evaluation.slices["1"].model_dump() == pytest.approx(part.model_dump(), abs=1e-5)
    assert (evaluation.overall.rows, evaluation.overall.questions) == (624, 144)


@some("picture cnn")
def test_predict_takes_a_file_a_folder_or_a_list(trained, files, tmp_path, capsys):
    model = eyecatch.load_model(trained[2].run)
    shutil.copy(files / "stripes" / "down" / "0.png", photo := tmp_path / "a.png")
    (broken := tmp_path / "b.jpg").write_bytes(b"")
    (one,) = model.predict(photo).to_pylist()
    assert (one["path"], one["prediction"]) == (str(photo), "down")
    assert one["score"] + one["score_2"] + one["score_3"] == pytest.approx(1)
    first, second = model.predict(tmp_path).to_pylist()
    assert (first, second["prediction"], second["score"]) == (one, None, None)
    assert "b.jpg (empty)" in capsys.readouterr().err
    assert model.predict(tmp_path / "*.png").to_pylist() == [one]
    (tmp_path / "list.csv").write_text("id,path\n7,a.png\n")
    assert model.predict(tmp_path / "list.csv").to_pylist() == [one | {"id": "7", "path": "a.png"}]
    with pytest.raises(EyecatchError, match="no file can be read as a photo"):
        model.predict(broken)


@some("picture cnn")
def test_a_misfiled_photo_is_the_most_confident_mistake(trained, files, tmp_path):
    folder = shutil.copytree(files / "stripes", tmp_path / "stripes")
    misfiled = (folder / "down" / "3.png").rename(folder / "plain" / "misfiled.png")
    evaluation = eyecatch.evaluate(trained[2].run, folder, by="label", k=2)
    worst = evaluation.confusion.mistakes[0]
    assert (worst.path, worst.label, worst.prediction) == (str(misfiled), "plain", "down")
    assert {name: each.rows for name, each in evaluation.slices.items()}["plain"] == 51
    assert evaluation.overall.k == 2
    (folder / "plain").rename(folder / "plane")
    with pytest.raises(EyecatchError, match='no class "plane"'):
        eyecatch.evaluate(trained[2].run, folder)


@some("word cnn", "sound head")
def test_what_cannot_apply_is_refused(trained):
    dataset, _, result = trained
    with pytest.raises(EyecatchError, match="no newer ones"):
        eyecatch.refit(result.run)
    with pytest.raises(EyecatchError, match="no newer ones"):
        eyecatch.train(dataset, warm_start=result.run)
    with pytest.raises(EyecatchError, match=r"din learns from \[events\]"):
        eyecatch.train(dataset, "din")
    with pytest.raises(EyecatchError, match='unknown key "table_lr"'):
        eyecatch.train(dataset, settings={"table_lr": 1})
    with pytest.raises(EyecatchError, match="can't encode"):
        eyecatch.train(dataset, settings={"encoder": "pixels"})


def test_they_refuse_a_click_log_and_settings_that_do_nothing(add_log):
    add_log({"x": range(60), "y": [0, 1, 1] * 20}, label="y", numeric=["x"])
    with pytest.raises(EyecatchError, match=r"siamese learns from \[pairs\](?s:.*)train dcn"):
        eyecatch.train("log", "siamese")
    with pytest.raises(EyecatchError, match="flip would change nothing"):
        eyecatch.train("stripes", settings={"flip": True})


@pytest.mark.parametrize("table", ["pairs", "classes"])
def test_random_labels_are_not_learned(table, tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"label": random.integers(2, size=1500), "q": np.arange(1500) // 5})
    rows = rows.assign(a=random.integers(10**6, size=1500), path=[f"{n}.png" for n in range(1500)])
    rows.to_csv(path := tmp_path / "rows.csv")
    for name in rows["path"] if table == "classes" else ():
        Image.fromarray(random.integers(256, size=(4, 4, 3), dtype=np.uint8)).save(tmp_path / name)
    keys = {"left": "q", "right": "a"} if table == "pairs" else {}
    keys |= {"path": str(path), "label": "label", "test_share": 0.5}
    spec = {"name": "noise", table: keys, "encoders": {"text": "ngrams", "image": "pixels"}}
    dataset = eyecatch.add_dataset(LabelledSpec.parse(spec, ""), workspace=tmp_path / "home")
    test = eyecatch.train(dataset, settings={"epochs": 3}).test
    assert (test.auc if table == "pairs" else test.accuracy) == pytest.approx(0.5, abs=0.06)
