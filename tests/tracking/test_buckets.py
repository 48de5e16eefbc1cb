import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eyecatch.tracking import Curves
from eyecatch.tracking.buckets import reduce_points
from eyecatch.tracking.curves import POINT_FIELDS

VALUES = st.one_of(st.floats(-1e6, 1e6), st.sampled_from([math.nan, math.inf, -math.inf]))


@given(st.lists(st.tuples(st.integers(-50, 500), VALUES), max_size=60), st.integers(1, 20))
def test_buckets_describe_every_point_once(pairs, count):
    pairs.sort(key=lambda pair: pair[0])
    buckets = reduce_points(np.array([(s, 0, v) for s, v in pairs], POINT_FIELDS), count)
    assert len(buckets) <= count
    for bucket in buckets:
        own, pairs = pairs[: bucket["points"]], pairs[bucket["points"] :]
        numbers = [value for _, value in own if not math.isnan(value)]
        assert (bucket["first_step"], bucket["last_step"]) == (own[0][0], own[-1][0])
        assert bucket["nans"] == len(own) - len(numbers)
        numbers = numbers or [math.nan]
        expected = [min(numbers), max(numbers), sum(numbers) / len(numbers)]
        np.testing.assert_allclose(bucket[["min", "max", "mean"]].tolist(), expected, atol=1e-6)
    assert pairs == []


def test_a_spike_and_a_nan_among_a_million_points_stay_visible_down_to_their_steps(tmp_path):
    values = np.zeros(1_000_000)
    values[[123_456, 654_321, 700_000]] = 9, math.nan, -9
    with Curves(tmp_path) as curves:
        curves.extend("loss", np.arange(len(values)), values, 0)
    buckets = curves.buckets("loss", 500)
    assert (buckets["max"].max(), buckets["min"].min(), buckets["nans"].sum()) == (9, -9, 1)
    spike = buckets[buckets["max"].argmax()]
    closer = curves.buckets("loss", 2000, spike["first_step"], spike["last_step"])
    assert closer[closer["max"].argmax()][["first_step", "points"]].tolist() == (123_456, 1)
