"""Small pictures of a dataset's items."""

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.dataset import Dataset
from eyecatch.data.storage import open_rows
from eyecatch.media import MediaStore


def item_thumbnails(dataset: Dataset, items: NDArray[np.int64]) -> list[bytes | None]:
    """Return a JPEG file for each catalogue index whose photo this workspace has encoded."""
    digests, store = dataset.folder / "images" / "digests.npy", dataset.workspace.images
    if not (digests.exists() and store.exists()):
        return [None] * len(items)
    with MediaStore(store) as images:
        return [
            images.thumbnail(digest) if digest else None for digest in open_rows(digests)[items]
        ]
