import numpy as np
import pytest
import torch

from eyecatch.data.raw_features import RawFeatures, write_raw_features


def stored(folder, features, present=None, trained=None):
    everywhere = np.ones(len(features), bool)
    present, trained = (everywhere if mask is None else mask for mask in (present, trained))
    write_raw_features(folder, lambda rows: features[rows].astype(np.float32), present, trained)
    bits = RawFeatures.open(folder).read(np.arange(len(features)))
    return torch.tensor(bits).view(torch.bfloat16).float().numpy()


def test_strong_directions_keep_the_root_of_their_lead(tmp_path):
    random = np.random.default_rng(0)
    features = 100 + random.normal(size=(5000, 16)) + 2 * random.normal(size=(5000, 1))
    scaled = stored(tmp_path / "raw", features)
    before, after = (np.linalg.eigvalsh(np.cov(each.T)) for each in (features, scaled))
    assert after[-1] / after[0] == pytest.approx((before[-1] / before[0]) ** 0.5, rel=0.2)
    assert (scaled.mean(), scaled.std()) == pytest.approx((0, 1), abs=0.01)


def test_only_items_of_training_shape_the_scaling(tmp_path):
    features = np.random.default_rng(0).normal(size=(60, 8))
    trained, present = np.arange(60) < 40, np.arange(60) != 3
    changed = np.where(trained[:, None], features, 50 * features)
    one = stored(tmp_path / "one", features, present, trained)
    other = stored(tmp_path / "other", changed, present, trained)
    assert (one[trained] == other[trained]).all()
    assert one.any(axis=1).tolist() == present.tolist()


@pytest.mark.parametrize("shape", [(1, 5), (3, 1), (20, 4)])
def test_identical_features_stay_finite(tmp_path, shape):
    assert not stored(tmp_path / "raw", np.full(shape, 0.7)).any()
