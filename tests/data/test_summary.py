import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from eyecatch.errors import EyecatchError

NOISE = np.random.default_rng(1).random(3000)
LEAKS = {
    "a dwell time": ("numeric", lambda click, noise: click * (1 + 100 * noise)),
    "both ends": ("numeric", lambda click, noise: noise + click * (2 if noise > 0.5 else -2)),
    "being blank": ("numeric", lambda click, noise: noise if click else ""),
    "a category": ("categorical", lambda click, noise: f"{click}-{int(noise * 3)}"),
}


def with_column(log, make):
    return [e | {"x": make(e["clicked"], noise)} for e, noise in zip(log, NOISE, strict=False)]


@pytest.mark.parametrize("rows", [200, 3000])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_near_perfect_feature_is_refused_by_name(shop, leak, rows):
    kind, make = LEAKS[leak]
    with pytest.raises(EyecatchError, match=r'(?s)"x" alone predicts.*allow_leaks = \["x"\]'):
        shop.add(with_column(shop.log(rows), make), **{kind: ["x"]})


def test_the_spec_can_allow_a_near_perfect_feature(shop):
    log = with_column(shop.log(), LEAKS["a dwell time"][1])
    summary = shop.add(log, numeric=["x"], allow_leaks=["x"]).summary
    assert summary.feature_auc["x"] > 0.98
    assert '"x" alone predicts' in str(summary.warnings)


def test_a_handful_of_rows_convicts_no_feature(shop):
    log = with_column(shop.log(24), lambda click, _: click)
    assert shop.add(log, categorical=["x"]).summary.feature_auc["x"] == 1


def test_a_unique_id_does_not_look_predictive(shop):
    summary = shop.add(with_column(shop.log(3000), lambda _, x: x), categorical=["x"]).summary
    assert summary.feature_auc["x"] == 0.5
    assert 'have a "x" that training never saw' in str(summary.warnings)


def test_a_features_auc_is_that_of_the_validation_rows(shop):
    log = with_column(shop.log(3000, times=10**9), lambda click, noise: int(click + 3 * noise))
    valid = log[2400:2700]
    expected = roc_auc_score(
        [e["clicked"] for e in valid], [{2: 1}.get(e["x"], e["x"]) for e in valid]
    )
    log[2700:] = [event | {"x": event["clicked"] * 3} for event in log[2700:]]
    assert shop.add(log, numeric=["x"]).summary.feature_auc["x"] == pytest.approx(
        expected, abs=0.03
    )


def test_the_summary_describes_each_split(shop):
    dataset = shop.add(shop.log())
    assert (dataset.summary.users, dataset.summary.items) == (12, 30)
    assert dataset.summary.warnings == []
    for name, found in dataset.summary.splits.items():
        times, _, _, labels, histories = zip(*shop.decode(getattr(dataset, name)), strict=True)
        lengths = np.array([len(history) for history in histories])
        assert dataset.summary.rows[name] == len(labels)
        assert found.click_rate == pytest.approx(np.mean(labels))
        assert found.first_time.timestamp() == min(times)
        assert found.last_time.timestamp() == max(times)
        assert found.history.model_dump() == pytest.approx(
            {
                "empty": np.mean(lengths == 0),
                "mean": lengths.mean(),
                "median": np.quantile(lengths, 0.5, method="inverted_cdf"),
                "max": lengths.max(),
            }
        )
