import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from eyecatch.scoring.bootstrap import auc_difference


@pytest.mark.parametrize(("users", "rate"), [(60, 0.7), (600, 0.2)])
def test_the_interval_is_that_of_plainly_resampling_users(users, rate):
    random = np.random.default_rng(0)
    user = random.integers(1, users + 1, 3000)
    labels = random.random(3000) < rate
    # How well a model knows a user varies, so resampling rows would give too narrow an interval.
    one, other = (
        (labels * random.normal(1, 2, users + 1)[user] + random.normal(size=3000)).round(1)
        for _ in range(2)
    )

    def difference(weights=None):
        first, second = (roc_auc_score(labels, s, sample_weight=weights) for s in (one, other))
        return first - second

    drawn = random.multinomial(users, np.full(users, 1 / users), 300)
    spread = np.std([difference(counts[user - 1]) for counts in drawn])
    found, low, high = auc_difference(labels, user, [one], [other])
    assert found == pytest.approx(difference())
    assert high - low == pytest.approx(2 * 1.96 * spread, rel=0.15)
    _, row_low, row_high = auc_difference(labels, np.zeros_like(user), [one], [other])
    assert row_high - row_low < 0.8 * (high - low)


def test_one_class_or_one_user_has_no_interval():
    scores, labels = [np.arange(4.0)], np.array([True, False, True, False])
    assert auc_difference(np.ones(4, bool), np.arange(4), scores, scores) is None
    assert auc_difference(labels, np.ones(4, int), scores, scores) is None
