import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eyecatch.data.shuffle import Shuffle
from eyecatch.errors import EyecatchError


def order_of(loader):
    return torch.cat([batch.position for batch in loader]).tolist()


@given(st.integers(1, 5000), st.integers(0, 2**64 - 1))
def test_a_shuffle_is_a_bijection(size, key):
    assert sorted(Shuffle(size, key)(np.arange(size))) == list(range(size))


def test_a_shuffle_spreads_neighbours_over_the_whole_split():
    size = 300_000
    order = Shuffle(size, 7)(np.arange(size))
    for one, other in ((order[:-1], order[1:]), (np.arange(size), order)):
        cells = np.histogram2d(one, other, bins=20)[0]
        chi_square = ((cells - cells.mean()) ** 2 / cells.mean()).sum()
        assert chi_square < 500  # 361 degrees of freedom


def test_each_epoch_has_every_row_once_in_an_order_set_by_seed_and_epoch(shop):
    train = shop.add(shop.log()).train
    loader = train.batches(64, seed=1)
    first, second = order_of(loader), order_of(loader)
    assert sorted(first) == sorted(second) == list(range(len(train)))
    assert first != second
    assert order_of(train.batches(7, seed=1)) == first
    assert order_of(train.batches(64, seed=1, epoch=1)) == second
    assert order_of(train.batches(64, seed=2)) not in (first, second)


def test_an_epoch_resumes_at_any_row_and_the_next_is_whole(shop):
    train = shop.add(shop.log()).train
    loader = train.batches(32, epoch=3, start=101)
    assert len(loader) == -(-(len(train) - 101) // 32)
    assert order_of(loader) == order_of(train.batches(32, epoch=3))[101:]
    assert order_of(loader) == order_of(train.batches(32, epoch=4))
    assert list(train.batches(32, start=len(train))) == []


def test_held_out_splits_come_in_order(shop):
    test = shop.add(shop.log()).test
    assert order_of(test.batches(len(test) - 1)) == list(range(len(test)))
    with pytest.raises(EyecatchError, match="batch_size"):
        test.batches(0)


def test_a_shuffled_row_keeps_its_own_values(shop):
    train = shop.add(shop.log(), categorical=["device"], numeric=["price"]).train
    [whole] = train.batches(len(train), shuffle=False)
    for batch in train.batches(50):
        for name in ("label", "user", "item", "categorical", "numeric", "missing"):
            assert torch.equal(getattr(batch, name), getattr(whole, name)[batch.position])
        padded = batch.padded_history()
        assert torch.equal(padded, whole.padded_history()[batch.position, : padded.shape[1]])
    assert whole.label.dtype == whole.numeric.dtype == torch.float32
    assert whole.history.dtype == whole.categorical.dtype == whole.user.dtype == torch.int64


@pytest.mark.parametrize("absent", [["user"], ["item"], ["user", "item", "time"]])
def test_roles_can_be_left_out(shop, absent):
    log = shop.log()
    dataset = shop.add(log, categorical=["device"], **dict.fromkeys(absent))
    assert (dataset.featurizer.users is None) == ("user" in absent)
    assert (dataset.featurizer.items is None) == ("item" in absent)
    with shop.read(dataset, log) as new:
        for split in (dataset.train, new.split):
            batch = next(iter(split.batches(8)))
            assert batch.offsets.tolist() == [0] * 9
            assert (batch.categorical.shape, batch.numeric.shape) == ((8, 1), (8, 0))
            assert not getattr(batch, absent[0]).any()
