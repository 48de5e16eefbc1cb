"""A dataset's summary as tables, for a terminal or a page."""

from typing import Any

from eyecatch.data import AnyDataset, LabelledDataset, Summary
from eyecatch.data.summary import SplitSummary, moment
from eyecatch.formatting import percent
from eyecatch.media import MODALITIES

Rows = list[list[object]]


def dataset_document(dataset: AnyDataset) -> dict[str, Any]:
    return {
        "name": dataset.name,
        "version": dataset.version,
        "fingerprint": dataset.fingerprint,
        "created": dataset.created,
        **dataset.summary.model_dump(),
        "spec": dataset.spec.model_dump(exclude_defaults=True),
    }


def dataset_line(dataset: AnyDataset) -> list[object]:
    """Return a dataset's rows, users, items and media, for a list."""
    rows = sum(dataset.summary.rows.values())
    if isinstance(dataset, LabelledDataset):
        return [rows, "", "", contents(dataset)]
    summary = dataset.summary
    media = ", ".join(f"{m.key} {each.matched:,}" for m, each in summary.media.items())
    return [rows, summary.users, summary.items, media]


def contents(dataset: LabelledDataset) -> str:
    summary = dataset.summary
    if dataset.spec.pairs:
        return "pairs of texts"
    return f"{MODALITIES[summary.modality].key} in {len(summary.classes):,} classes"


def split_facts(summary: Summary) -> Rows:
    """Return a fact a row, with a cell for each split."""
    columns = [_split_facts(summary.rows[name], split) for name, split in summary.splits.items()]
    return [[fact, *(column[fact] for column in columns)] for fact in columns[0]]


def count_facts(dataset: LabelledDataset) -> Rows:
    """Do the same for labelled examples: first their rows, and then their classes or matches."""
    counts = dataset.summary.counts
    facts: Rows = [[fact, *(each[fact] for each in counts.values())] for fact in counts["train"]]
    return [["rows", *dataset.summary.rows.values()], *facts]


def match_facts(summary: Summary) -> Rows:
    """Return, for each table or modality, the events' ids that it has, of how many, and a rate."""
    matches = {"user table": summary.user_table, "item table": summary.item_table}
    media = {modality.key: match for modality, match in summary.media.items()}
    return [
        [name, match.matched, match.total, percent(match.matched / max(match.total, 1))]
        for name, match in (matches | media).items()
        if match
    ]


def feature_facts(summary: Summary) -> Rows:
    """Return each feature's AUC alone, and how often it is missing in train and unknown in test."""
    train, test = summary.splits["train"].coverage, summary.splits["test"].coverage
    return [
        [name, auc, percent(train[name].missing), percent(test[name].unknown)]
        if name in train
        else [name, auc, "", ""]
        for name, auc in sorted(summary.feature_auc.items(), key=lambda pair: -pair[1])
    ]


def _split_facts(rows: int, split: SplitSummary) -> dict[str, object]:
    facts: dict[str, object] = {"rows": rows, "click rate": f"{split.click_rate:.2%}"}
    if split.first_time and split.last_time:
        facts |= {"from": moment(split.first_time), "to": moment(split.last_time)}
    facts |= {"cold items": split.cold_items, "rows of cold items": split.cold_rows}
    if history := split.history:
        facts["rows with no history"] = percent(history.empty)
        facts["history: mean, median, max"] = f"{history.mean:.1f}, {history.median}, {history.max}"
    return facts
