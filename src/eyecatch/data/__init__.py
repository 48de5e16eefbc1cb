"""From a spec to a stored dataset, and from there to batches.

`preparing` turns files into fixed-width rows, once. All the rest only maps what it wrote.
`labelled` does both for pairs of texts and for classified files.
Nothing here imports torch until the first batch is made.
"""

from eyecatch.data.columns import CategoricalColumn, NumericColumn
from eyecatch.data.dataset import Dataset, Share
from eyecatch.data.featurizer import Catalogue, Featurizer
from eyecatch.data.held_out import with_held_out
from eyecatch.data.labelled import LabelledDataset, LabelledSpec
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.registry import (
    AnyDataset,
    add_dataset,
    append_dataset,
    list_datasets,
    open_any_dataset,
    open_dataset,
    remove_dataset,
)
from eyecatch.data.sharing import share_dataset
from eyecatch.data.spec import Spec
from eyecatch.data.split import Loader, Split
from eyecatch.data.summary import Coverage, Summary
from eyecatch.data.vocabulary import Vocabulary

__all__ = [
    "AnyDataset",
    "Catalogue",
    "CategoricalColumn",
    "Coverage",
    "Dataset",
    "Featurizer",
    "LabelledDataset",
    "LabelledSpec",
    "Loader",
    "NumericColumn",
    "RawFeatures",
    "Share",
    "Spec",
    "Split",
    "Summary",
    "Vocabulary",
    "add_dataset",
    "append_dataset",
    "list_datasets",
    "open_any_dataset",
    "open_dataset",
    "remove_dataset",
    "share_dataset",
    "with_held_out",
]
