import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from eyecatch.ams import bucket, deduplicate

ids = st.lists(st.integers(0, 8) | st.integers(0, 2**31 - 1), max_size=30)


@given(st.lists(ids, min_size=1, max_size=3))
def test_every_group_is_picked_back_from_the_distinct_ids(groups):
    distinct, selections = deduplicate(*(np.array(group, np.int64) for group in groups))
    assert distinct.tolist() == sorted({each for group in groups for each in group})
    for group, selection in zip(groups, selections, strict=True):
        assert distinct[selection.picks.numpy()].tolist() == group


@given(ids.filter(bool), ids)
def test_a_row_gets_the_gradients_of_all_its_picks(others, picks):
    distinct, (_, selection) = deduplicate(np.array(others), np.array(picks, np.int64))
    values = torch.ones(len(distinct), 3, dtype=torch.float64, requires_grad=True)
    upstream = torch.arange(len(picks) * 3.0, dtype=torch.float64).view(-1, 3)
    (fast,) = torch.autograd.grad(selection.take(values), values, upstream)
    (plain,) = torch.autograd.grad(values[selection.picks], values, upstream)
    assert torch.equal(fast, plain)


def test_sizes_fall_into_few_buckets_that_waste_little():
    sizes = range(20_000, 40_000)
    assert len({bucket(size) for size in sizes}) < 20
    assert all(size <= bucket(size) <= size * 17 / 16 for size in sizes)
