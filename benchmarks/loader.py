"""Shuffled batches of ten columns from 5M rows, beside torch's DataLoader."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from statistics import median

from torch.utils.data import BatchSampler, DataLoader, RandomSampler, TensorDataset
from workloads import generated

ROWS, TIMED_ROWS = 5_000_000, 2_000_000


def rate(batches: Callable[[], Iterable[object]], size: int) -> float:
    """The first batch is off the clock, and with it the peer's permutation of all rows."""
    next(remaining := iter(batches()))
    began = time.perf_counter()
    return sum(size for _ in islice(remaining, TIMED_ROWS // size)) / (time.perf_counter() - began)


def main() -> None:
    train = generated(ROWS * 5 // 4, 0, 0, categorical=9).train
    whole = train.whole()
    for layout, tensors in {
        "by column": [whole.label, *whole.categorical.T.contiguous()],
        "by row": [whole.label, whole.categorical],
    }.items():
        rows = TensorDataset(*tensors)
        for size in (128, 1024, 8192):
            sampler = BatchSampler(RandomSampler(rows), size, drop_last=False)
            contenders = (
                partial(train.batches, size),
                partial(DataLoader, rows, None, sampler=sampler),
            )
            rounds = [[rate(each, size) for each in contenders] for _ in range(3)]
            ours, theirs = map(median, zip(*rounds, strict=True))
            rates = f"{ours:12,.0f} against {theirs:10,.0f} rows/s, {ours / theirs:.1f}x"
            print(f"{size:5} rows a batch, the peer's {layout:10}{rates}")


if __name__ == "__main__":
    main()
