"""From a spec of labelled examples to a dataset's folder."""

from pathlib import Path

from eyecatch.data.labelled.classes import build_classes
from eyecatch.data.labelled.dataset import LabelledSummary, rows_file, write_dataset_record
from eyecatch.data.labelled.pairs import build_pairs
from eyecatch.data.labelled.spec import LabelledSpec


def build_labelled(spec: LabelledSpec, folder: Path, scratch: Path) -> LabelledSummary:
    rows_file(folder, "train").parent.mkdir(parents=True)
    if spec.pairs:
        summary = build_pairs(spec.pairs, spec.base, folder, scratch)
    else:
        assert spec.classes
        summary = build_classes(spec.classes, spec.base, folder, scratch)
    write_dataset_record(folder, spec, summary)
    return summary
