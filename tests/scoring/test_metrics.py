import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score

from eyecatch.scoring.metrics import measure_chances, measure_order


def measure(labels, scores, users, cold, rate=1.0):
    return measure_chances(measure_order(labels, scores, users, cold), labels, scores, rate)


row = st.tuples(st.booleans(), st.integers(1, 9), st.integers(0, 3), st.booleans())


def reference_auc(labels, scores):
    return roc_auc_score(labels, scores) if len(set(labels)) == 2 else None


@given(st.lists(row, min_size=1, max_size=60))
def test_metrics_match_scikit_learn_with_ties_and_lone_classes(rows):
    labels, tenths, users, cold = map(np.array, zip(*rows, strict=True))
    scores = tenths / 10
    metrics = measure(labels, scores, users, cold)

    assert metrics.auc == pytest.approx(reference_auc(labels, scores))
    assert metrics.cold_auc == pytest.approx(reference_auc(labels[cold], scores[cold]))
    assert metrics.logloss == pytest.approx(log_loss(labels, scores, labels=[False, True]))
    mixed = [own for user in (1, 2, 3) if len(set(labels[own := users == user])) == 2]
    aucs = [roc_auc_score(labels[own], scores[own]) for own in mixed]
    gauc = np.average(aucs, weights=[own.sum() for own in mixed]) if mixed else None
    assert metrics.gauc == pytest.approx(gauc)


def test_a_kept_non_click_stands_for_those_that_were_dropped():
    def measured(negatives, rate):
        labels = np.arange(1 + negatives) == 0
        return measure(labels, np.full(len(labels), 0.1), labels * 0, labels, rate)

    whole, thinned = measured(8, 1.0), measured(2, 0.25)
    assert thinned.calibration == pytest.approx(whole.calibration) == pytest.approx(0.9)
    assert thinned.logloss == pytest.approx(whole.logloss)
