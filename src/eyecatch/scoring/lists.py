"""Every user's recommendations, streamed into a file."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from torch import Tensor

from eyecatch.data import Dataset
from eyecatch.errors import EyecatchError
from eyecatch.progress import progress_bar
from eyecatch.scoring.output import Written, check_output, write_rows
from eyecatch.scoring.queries import Ids
from eyecatch.scoring.top import catalogue_of

ROWS_AT_ONCE = 1 << 17
MOST_USERS_AT_ONCE = 4096
SCHEMA = pa.schema({"user": "string", "rank": "int32", "item": "string", "score": "float64"})

Lists = Callable[[Ids, pa.Array], Iterable[tuple[Tensor, Tensor]]]
"""From some users' indices and ids to their scores and items, as `top_items` yields them."""


def write_lists(dataset: Dataset, lists: Lists, out: Path, k: int) -> Written:
    """Write a row for each user and each item of their list."""
    check_output(out, None)
    items, users, written = catalogue_of(dataset).ids, dataset.featurizer.users, 0
    if not users:
        raise EyecatchError(f"{dataset.ref} has no users.", "Set user under [events].")
    step = min(max(ROWS_AT_ONCE // k, 1), MOST_USERS_AT_ONCE)

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal written
        for start in range(0, len(users.ids.texts), step):
            ids, done = users.ids.texts[start : start + step].combine_chunks(), 0
            parts = []
            for scores, best in lists(users.ids.first + start + np.arange(len(ids)), ids):
                rows, places = scores.isfinite().numpy().nonzero()
                parts.append(
                    (done + rows, places + 1, *(t.numpy()[rows, places] for t in (best, scores)))
                )
                done += len(scores)
                bar.advance(len(scores))
            rows, ranks, chosen, values = map(np.concatenate, zip(*parts, strict=True))
            named = items.texts.take(chosen - items.first).combine_chunks()
            written += len(rows)
            yield pa.record_batch([ids.take(rows), ranks, named, values], SCHEMA.names).cast(SCHEMA)

    with progress_bar("Recommending", len(users.ids.texts)) as bar:
        write_rows(pa.RecordBatchReader.from_batches(SCHEMA, batches()), out)
    return Written(path=out, rows=written, coverage={})
