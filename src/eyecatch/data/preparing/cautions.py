"""The summary's warnings: what is allowed, but may not be what the user meant."""

from collections.abc import Iterator
from itertools import pairwise
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from eyecatch.data.dataset import Dataset
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.raw_features import RawFeatures
from eyecatch.data.spec import Spec
from eyecatch.data.summary import Summary
from eyecatch.media import MODALITIES

LOW_MATCH = 0.8
SUSPICIOUS_AUC = 0.9
MOSTLY = 0.9
SAMPLED_VALUES = 1000
NOTABLE_SHORTFALL = 0.01


def find_warnings(spec: Spec, summary: Summary, featurizer: Featurizer) -> list[str]:
    """Return sentences that each say what was found, and what to do about it."""
    return [
        *_about_joins(spec, summary),
        *_about_splits(spec, summary),
        *_about_features(spec, summary, featurizer),
        *_about_negatives(spec, summary),
    ]


def about_newcomers(
    earlier: Dataset,
    featurizer: Featurizer,
    described: dict[str, NDArray[np.bool_]],
    raw_features: dict[str, RawFeatures],
) -> Iterator[str]:
    """Warn of ids that an append brought with nothing to know them by."""
    for before, catalogue in zip(earlier.featurizer.catalogues, featurizer.catalogues, strict=True):
        role, known = catalogue.role, []
        if earlier.spec.side(role).features:
            known.append((described[role], "attributes", f"--{role}s"))
        for name, features in raw_features.items() if role == "item" else []:
            modality = MODALITIES[name]
            option = "items" if earlier.spec.items.column(modality) else modality.key
            known.append((features.present, name, f"--{option}"))
        for found, what, option in known:
            if len(lacking := np.flatnonzero(~found[before.size :]) + before.size):
                [example] = catalogue.ids.lookup(lacking[:1])
                yield (
                    f"{len(lacking):,} of the {catalogue.size - before.size:,} new {role}s have no "
                    f'{what}, such as "{example}". The next append can bring them, with {option}.'
                )


def _about_joins(spec: Spec, summary: Summary) -> Iterator[str]:
    for match, what in (
        (summary.user_table, "users in the events are in the user table"),
        (summary.item_table, "items in the events are in the item table"),
        *((each, f"items in the events have a {m.noun}") for m, each in summary.media.items()),
    ):
        if match and match.matched < LOW_MATCH * match.total:
            yield (
                f"Only {match.matched:,} of the {match.total:,} {what}. "
                "If more should, check that the ids are spelled alike."
            )
    for modality, media in summary.media.items():
        if media.unreadable:
            yield (
                f"{modality.noun.capitalize()}s that can't be read: {media.unreadable:,}, such as "
                f"{media.unreadable_files[0]}. Their items go without, or keep an earlier one."
            )
    if text := spec.users.text:
        yield f'No model reads the text of users, so "{text}" is not a feature.'


def _about_splits(spec: Spec, summary: Summary) -> Iterator[str]:
    if "valid" not in summary.splits:
        yield "There is no validation split, so only item-knn can be trained."
    for name, split in summary.splits.items():
        if split.click_rate in (0, 1):
            yield f"All rows of the {name} split have one label, so its AUC is undefined."
    for earlier, later in pairwise(summary.splits):
        end, start = summary.splits[earlier].last_time, summary.splits[later].first_time
        if end and start and start < end:
            yield (
                f"The {later} split starts before the {earlier} split ends, so its scores may be "
                "better than those on future events. Split by time to be sure."
            )
    if (
        spec.events.user
        and spec.events.item
        and not (spec.events.time or spec.events.history_length)
    ):
        yield "There are no histories. Set time, or history_length if the rows are in time order."
    if spec.events.has_histories and not (spec.events.time or spec.events.history):
        yield (
            "With no time column, rows to be scored get their users' latest histories. "
            "Scores of this dataset's own rows would then see their own clicks. "
            "If the rows have no order, set history_length = 0."
        )


def _about_features(spec: Spec, summary: Summary, featurizer: Featurizer) -> Iterator[str]:
    for name, auc in summary.feature_auc.items():
        if auc >= SUSPICIOUS_AUC and name not in (spec.events.user, spec.events.item):
            yield (
                f'"{name}" alone predicts the label with AUC {auc:.3f}. '
                "Check that it is known before the click."
            )
    for column in featurizer.single_valued:
        texts = column.values.texts[:SAMPLED_VALUES].to_pylist()
        if sum("|" in text for text in texts) > len(texts) / 2:
            yield (
                f'"{column.name}" seems to hold several values a cell, but each combination counts '
                "as one. To count them apart, list it under multi_valued."
            )
        spellings: dict[str, str] = {}
        for text in texts:
            if (other := spellings.setdefault(_plainly(text), text)) != text:
                yield (
                    f'"{column.name}" has both "{other}" and "{text}", which count as two values. '
                    "If they are one, spell them alike."
                )
                break
    idle = [column.name for column in featurizer.categorical if (column.counts > 0).sum() < 2]
    idle += [column.name for column in featurizer.numeric if not column.spread]
    for name in idle:
        if summary.splits["train"].coverage[name].missing in (0, 1):
            yield f'"{name}" is constant or empty in training, so it can be left out.'
    for column in featurizer.categorical if "valid" in summary.splits else []:
        if (unknown := summary.splits["valid"].coverage[column.name].unknown) > MOSTLY:
            yield (
                f'{unknown:.0%} of validation rows have a "{column.name}" that training never saw. '
                "If it is a row's id or a time, leave it out."
            )


def _plainly(text: str) -> str:
    return normalize("NFKC", text).casefold().removesuffix(".")


def _about_negatives(spec: Spec, summary: Summary) -> Iterator[str]:
    events = spec.events
    if events.label:
        return
    shortfall = 1 - (1 / summary.splits["train"].click_rate - 1) / events.negatives
    if shortfall > NOTABLE_SHORTFALL:
        yield (
            f"{shortfall:.0%} of training positives have no negative, "
            "because their users liked nearly every item that existed at the time."
        )
