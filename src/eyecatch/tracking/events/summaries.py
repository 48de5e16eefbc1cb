"""The numbers in a summary's tensors and histograms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eyecatch.tracking.histograms import Histogram

BFLOAT16 = 14
# By TensorFlow's number for a type: how its bytes are read, and the list that may hold its values.
TYPES = {
    1: ("<f4", "float_val"),
    2: ("<f8", "double_val"),
    3: ("<i4", "int_val"),
    9: ("<i8", "int64_val"),
    BFLOAT16: ("<u2", "half_val"),
    19: ("<f2", "half_val"),
}


def numbers_of(tensor: Any) -> NDArray[np.float64]:
    """Return a tensor's values, flat. Raises `ValueError` if they aren't numbers."""
    if tensor.dtype not in TYPES:
        raise ValueError(f"a tensor of type {tensor.dtype}")
    dtype, field = TYPES[tensor.dtype]
    if tensor.tensor_content:
        numbers = np.frombuffer(tensor.tensor_content, dtype)
    elif field == "half_val":
        numbers = np.array(tensor.half_val).astype("<u2").view(dtype)
    else:
        numbers = np.array(getattr(tensor, field))
    if tensor.dtype == BFLOAT16:
        numbers = (numbers.astype("<u4") << 16).view("<f4")
    return numbers.astype(np.float64)


def histogram_of(value: Any, step: int, time: float) -> Histogram:
    """Read either kind of histogram. Raises `ValueError` if its parts don't fit together."""
    if value.HasField("tensor"):
        lefts, rights, counts = numbers_of(value.tensor).reshape(-1, 3).T
        edges = np.append(lefts, rights[-1:])
    else:
        # Only right edges are stored, out to 1e308, so the empty ends give way to the extremes.
        limits, counts = np.array(value.histo.bucket_limit), np.array(value.histo.bucket)
        if len(limits) != len(counts):
            raise ValueError("a histogram with unlike numbers of edges and counts")
        used = np.flatnonzero(counts)
        span = slice(used[0], used[-1] + 1) if len(used) else slice(0)
        edges = np.concatenate([[value.histo.min], limits[span][:-1], [value.histo.max]])
        counts = counts[span]
    if not len(counts):
        return Histogram(step, time, np.zeros(2), np.zeros(1))
    return Histogram(step, time, edges, counts)
