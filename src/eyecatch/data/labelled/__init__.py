"""Datasets of labelled examples, which have no users, items or times: `[pairs]` and `[classes]`."""

from eyecatch.data.labelled.dataset import LabelledDataset, LabelledSummary
from eyecatch.data.labelled.spec import ClassesSpec, LabelledSpec, PairsSpec

__all__ = ["ClassesSpec", "LabelledDataset", "LabelledSpec", "LabelledSummary", "PairsSpec"]
