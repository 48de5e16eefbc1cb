"""A dataset's summary, laid out for a person to check."""

from eyecatch.api.describing import (
    contents,
    count_facts,
    dataset_document,
    feature_facts,
    match_facts,
    split_facts,
)
from eyecatch.cli.display import print_json, print_table, print_text
from eyecatch.data import AnyDataset, Dataset, LabelledDataset, Summary
from eyecatch.formatting import printable
from eyecatch.progress import notify

SHOWN_CLASSES = 30


def print_dataset(dataset: AnyDataset, as_json: bool, **more: object) -> None:
    if as_json:
        print_json(dataset_document(dataset) | more)
    elif isinstance(dataset, LabelledDataset):
        _print_labelled(dataset)
    else:
        summary = dataset.summary
        print_text(f"{dataset.ref}: {summary.users:,} users and {summary.items:,} items")
        print_table(["", *summary.splits], split_facts(summary))
        _print_matches(summary)
        _print_features(summary)
    for warning in dataset.summary.warnings:
        notify(f"warning: {printable(warning)}")


def print_share(dataset: Dataset, as_json: bool) -> None:
    sizes = [features.count_bytes() for features in dataset.raw_features.values()]
    held, total = sum(held for held, _ in sizes), sum(total for _, total in sizes)
    root = dataset.workspace.root
    if as_json:
        facts = {"workspace": root, "feature_bytes": {"held": held, "total": total}}
        print_json(dataset_document(dataset) | facts)
    else:
        print_text(f"{dataset.ref} in {root} holds {held:,} of {total:,} bytes of raw features.")


def _print_labelled(dataset: LabelledDataset) -> None:
    print_text(f"{dataset.ref}: {contents(dataset)}")
    rows, *facts = count_facts(dataset)
    print_table(["", *dataset.summary.counts], [rows, *facts[:SHOWN_CLASSES]])
    if hidden := len(facts[SHOWN_CLASSES:]):
        print(f"--json has the other {hidden:,} classes too.")


def _print_matches(summary: Summary) -> None:
    if rows := match_facts(summary):
        print_table(["ids of the events", "matched", "of", ""], rows)
    for modality, each in summary.media.items():
        print(
            f"Raw features of {modality.key} are {each.width:,} wide. "
            f"{each.encoded:,} were newly encoded."
        )


def _print_features(summary: Summary) -> None:
    if rows := feature_facts(summary):
        print_table(["feature", "AUC alone", "missing in train", "unknown in test"], rows)
