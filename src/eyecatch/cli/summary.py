"""A dataset's summary, laid out for a person to check."""

from typing import Any

from eyecatch.cli.display import percent, print_json, print_table, print_text, printable
from eyecatch.data import AnyDataset, Dataset, LabelledDataset, Summary
from eyecatch.data.summary import SplitSummary, moment
from eyecatch.media import MODALITIES
from eyecatch.progress import notify

SHOWN_CLASSES = 30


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
        return [rows, "", "", _contents(dataset)]
    summary = dataset.summary
    media = ", ".join(f"{m.key} {each.matched:,}" for m, each in summary.media.items())
    return [rows, summary.users, summary.items, media]


def print_dataset(dataset: AnyDataset, as_json: bool, **more: object) -> None:
    if as_json:
        print_json(dataset_document(dataset) | more)
    elif isinstance(dataset, LabelledDataset):
        _print_labelled(dataset)
    else:
        summary = dataset.summary
        print_text(f"{dataset.ref}: {summary.users:,} users and {summary.items:,} items")
        columns = [
            _split_facts(summary.rows[name], split) for name, split in summary.splits.items()
        ]
        facts = [[fact, *(column[fact] for column in columns)] for fact in columns[0]]
        print_table(["", *summary.splits], facts)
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


def _contents(dataset: LabelledDataset) -> str:
    summary = dataset.summary
    if dataset.spec.pairs:
        return "pairs of texts"
    return f"{MODALITIES[summary.modality].key} in {len(summary.classes):,} classes"


def _print_labelled(dataset: LabelledDataset) -> None:
    counts = dataset.summary.counts
    print_text(f"{dataset.ref}: {_contents(dataset)}")
    facts = [[fact, *(each[fact] for each in counts.values())] for fact in counts["train"]]
    print_table(["", *counts], [["rows", *dataset.summary.rows.values()], *facts[:SHOWN_CLASSES]])
    if hidden := len(facts[SHOWN_CLASSES:]):
        print(f"--json has the other {hidden:,} classes too.")


def _split_facts(rows: int, split: SplitSummary) -> dict[str, object]:
    facts: dict[str, object] = {"rows": rows, "click rate": f"{split.click_rate:.2%}"}
    if split.first_time and split.last_time:
        facts |= {"from": moment(split.first_time), "to": moment(split.last_time)}
    facts |= {"cold items": split.cold_items, "rows of cold items": split.cold_rows}
    if history := split.history:
        facts["rows with no history"] = percent(history.empty)
        facts["history: mean, median, max"] = f"{history.mean:.1f}, {history.median}, {history.max}"
    return facts


def _print_matches(summary: Summary) -> None:
    matches = {"user table": summary.user_table, "item table": summary.item_table}
    media = {modality.key: match for modality, match in summary.media.items()}
    rows = [
        [name, match.matched, match.total, percent(match.matched / max(match.total, 1))]
        for name, match in (matches | media).items()
        if match
    ]
    if rows:
        print_table(["ids of the events", "matched", "of", ""], rows)
    for key, each in media.items():
        print(
            f"Raw features of {key} are {each.width:,} wide. {each.encoded:,} were newly encoded."
        )


def _print_features(summary: Summary) -> None:
    train, test = summary.splits["train"].coverage, summary.splits["test"].coverage
    rows = [
        [name, auc, percent(train[name].missing), percent(test[name].unknown)]
        for name, auc in sorted(summary.feature_auc.items(), key=lambda pair: -pair[1])
    ]
    if rows:
        print_table(["feature", "AUC alone", "missing in train", "unknown in test"], rows)
