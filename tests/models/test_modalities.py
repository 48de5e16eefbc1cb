"""Each modality reveals a taste that nothing else does."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from sklearn.metrics import roc_auc_score

import eyecatch
from eyecatch import EyecatchError, train
from eyecatch.data import Spec
from eyecatch.models import model_class, parse_settings
from eyecatch.models.ranker import Schema

MODALITIES = ("image", "text", "audio")
ITEMS, COLD, USERS, ROWS = 240, 80, 90, 9000
QUICK = {"epochs": 3, "batch_size": 256, "averaging": 0.9, "tower": (32, 16)}


def write_items(folder, traits, random):
    """Give each item one of two colours, fabrics and pitches, none of which tells of another."""
    titles = []
    for item, (colour, fabric, pitch) in enumerate(traits):
        rgb = random.integers(80, size=3) + np.array([150, 0, 0] if colour else [0, 0, 150])
        Image.new("RGB", (8, 8), tuple(rgb.tolist())).save(folder / f"{item}.png")
        titles.append(f"{'woollen' if fabric else 'denim'} style {random.integers(1000)}")
        hertz = (1500 if pitch else 400) * random.uniform(0.9, 1.1)
        tone = np.sin(2 * np.pi * hertz * np.arange(1600) / 8000) / 2
        soundfile.write(folder / f"{item}.wav", tone, 8000)
    pd.DataFrame({"item": range(ITEMS), "title": titles}).to_csv(folder / "items.csv", index=False)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A third of the users go by each modality. Held-out rows show only new items."""
    folder, random = tmp_path_factory.mktemp("planted"), np.random.default_rng(0)
    traits = random.integers(2, size=(ITEMS, len(MODALITIES)))
    write_items(folder, traits, random)
    time, user = np.arange(ROWS), random.integers(USERS, size=ROWS)
    held_out = time >= 0.8 * ROWS
    item = random.integers(np.where(held_out, 0, COLD), np.where(held_out, COLD, ITEMS))
    clicked = traits[item, user % 3] == user % 2
    log = pd.DataFrame({"time": time, "user": user, "item": item, "clicked": clicked})
    log.to_csv(folder / "log.csv", index=False)
    events = {"path": "log.csv", "label": "clicked", "history_length": 20}
    spec = {
        "name": "planted",
        "events": events | {role: role for role in ("time", "user", "item")},
        "items": {"path": "items.csv", "images": ".", "text": "title", "audio": "."},
        "encoders": {"image": "pixels", "text": "ngrams"},
    }
    return Spec.parse(spec, "planted").at(folder), log[time >= 0.9 * ROWS]


@pytest.fixture
def found_by(planted):
    """Train, and return the AUC on cold items among the users of each modality."""
    spec, test = planted

    def found_by(model, ranks=1, **settings):
        run = train(
            eyecatch.add_dataset(spec), model, ranks=ranks, threads=1, settings=settings
        ).run
        scores = eyecatch.load_model(run).predict(test.drop(columns="clicked"))
        test_scores = test.assign(score=scores["score"].to_numpy())
        return {
            MODALITIES[kind]: roc_auc_score(rows["clicked"], rows["score"])
            for kind, rows in test_scores.groupby(test["user"] % 3)
        }

    return found_by


@pytest.mark.parametrize("modality", MODALITIES)
def test_a_modality_reveals_its_own_taste_on_cold_items_and_no_other(modality, found_by):
    found = found_by("dicm", modalities=modality, **QUICK)
    assert found.pop(modality) > 0.85
    assert max(found.values()) < 0.65


def test_ids_alone_reveal_none(found_by):
    assert max(found_by("din", epochs=3, batch_size=256).values()) < 0.6


@pytest.mark.parametrize(
    ("model", "options"), [("dicm", {"ranks": 2}), ("deepfm", {"preferences": True})]
)
def test_a_model_sees_all_that_the_dataset_has_by_default(model, options, found_by):
    assert min(found_by(model, **options, **QUICK).values()) > 0.85


def test_the_setting_chooses_among_what_the_dataset_has():
    def towers(modalities):
        settings = parse_settings("dicm", {"modalities": modalities})
        return list(model_class("dicm")(settings, Schema(1, 0, {"image": 8, "text": 4})).towers)

    assert (towers("text,image"), towers("text")) == (["image", "text"], ["text"])
    with pytest.raises(EyecatchError, match="names audio, but the dataset has only image and text"):
        towers("text,audio")
    with pytest.raises(EyecatchError, match="'image', 'text' or 'audio'"):
        towers("video")
