"""How well each feature alone predicts the label. One that does it too well is a leak."""

import numpy as np
from numpy.typing import NDArray

from eyecatch.auc import auc
from eyecatch.data.columns import CategoricalColumn
from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.featurizer import Featurizer
from eyecatch.data.split import Split
from eyecatch.data.storage import Rows
from eyecatch.errors import EyecatchError
from eyecatch.hashing import key_of, random_bits, random_uniform

NEAR_PERFECT = 0.98
SAMPLED_ROWS = 100_000
FEWEST_OF_A_CLASS = 15
MOST_BINS = 256
ROWS_PER_BIN = 8
HISTORY = "history length"
SORTED_BY_LABEL = 0.85
FEWEST_PAIRS = 30
FOLLOWING = 0.3


def check_features(train: Split, valid: Split, events: EventsSpec, name: str) -> dict[str, float]:
    """Return each column's AUC, and refuse a feature that is near-perfect on enough rows.

    Each value, or each range of numbers, is scored by its click rate in some rows and judged on
    others. So a unique id scores 0.5, and a number that leaks at both of its ends still shows.
    """
    fitted, judged = _sample(train.rows), _sample(valid.rows)
    if not events.label:
        _refuse_item_columns(fitted[fitted["label"] == 1], train.featurizer, events, name)
    if _rarer_class(judged) < FEWEST_OF_A_CLASS:
        pooled = np.concatenate([fitted, judged])
        half = random_bits(key_of("halves"), np.arange(len(pooled))) % 2 == 0
        fitted, judged = pooled[half], pooled[~half]
    if not _rarer_class(judged) or not _rarer_class(fitted):
        return {}
    featurizer = train.featurizer
    groups = _groups(featurizer, np.concatenate([fitted, judged]))
    aucs = {
        column: _auc(values[: len(fitted)], fitted["label"], values[len(fitted) :], judged["label"])
        for column, values in groups.items()
    }
    for column in featurizer.multi_valued:
        sets = groups[column.name]
        aucs[column.name] = max(aucs[column.name], _members_auc(column, sets, fitted, judged))
    if events.history:
        aucs[events.history] = _auc_of_repeats(judged, train)
    elif not events.time and featurizer.history_length:
        _refuse_sorted_labels(fitted, events, name)
    # An id can't be an outcome, so it is never refused.
    exempt = {*events.allow_leaks, *(catalogue.name for catalogue in featurizer.catalogues)}
    leaks = [
        column for column, area in aucs.items() if area >= NEAR_PERFECT and column not in exempt
    ]
    if leaks and _rarer_class(judged) >= FEWEST_OF_A_CLASS:
        listed = ", ".join(f'"{column}"' for column in leaks)
        raise EyecatchError(
            f"{name}: {listed} alone predicts the label almost perfectly "
            f"(AUC {min(aucs[column] for column in leaks):.3f}), so it is likely an outcome.",
            "Remove it from the features. If it really is known before the click, "
            f"set allow_leaks = [{listed}] under [events].",
        )
    return aucs


def follows_item(items: NDArray[np.integer], values: NDArray[np.number]) -> bool:
    """Whether two rows of one item differ far less than two rows usually do.

    Floats are taken as numbers, and integers as the codes of categories.
    """
    order = np.argsort(random_bits(key_of("pairs"), np.arange(len(items))))
    by_item = order[np.argsort(items[order], kind="stable")]
    same = items[by_item[1:]] == items[by_item[:-1]]
    if same.sum() < FEWEST_PAIRS:
        return False
    numeric = values.dtype.kind == "f"
    if numeric:
        # Ranks, so that a few outliers don't decide.
        values = np.sort(values).searchsorted(values)
    within, usual = np.abs(np.diff(values[by_item])[same]), np.abs(np.diff(values[order]))
    if not numeric:
        within, usual = within > 0, usual > 0
    return bool(within.mean() < FOLLOWING * usual.mean())


def _auc_of_repeats(rows: Rows, split: Split) -> float:
    """A ready-made history that was taken after the click holds the row's own item."""
    items, _ = split.histories.gather(rows["history_start"], rows["history_length"])
    whose = np.arange(len(rows)).repeat(rows["history_length"])
    repeats = np.bincount(whose, items == rows["item"][whose], len(rows))
    return auc(rows["label"] == 1, repeats.astype(np.float64)) or 0.0


def _refuse_item_columns(
    positives: Rows, featurizer: Featurizer, events: EventsSpec, name: str
) -> None:
    """A sampled negative keeps its positive's cells, so one that misfits its item unmasks it."""
    columns = featurizer.event_columns
    cells = [*positives["categorical"].T, *positives["numeric"].T]
    names = [each.name for each in columns.categorical] + [each.name for each in columns.numeric]
    for column, values in zip(names, cells, strict=True):
        if column not in events.allow_leaks and follows_item(positives["item"], values):
            raise EyecatchError(
                f'{name}: "{column}" describes the item, so it would give sampled negatives '
                "away: they get another item, but keep this cell.",
                f'Move it to [items], remove it, or set allow_leaks = ["{column}"].',
            )


def _refuse_sorted_labels(rows: Rows, events: EventsSpec, name: str) -> None:
    """With no times, a file that is sorted by label makes each history tell its row's label."""
    area = auc(rows["label"] == 1, rows["history_length"].astype(np.float64)) or 0.5
    telling = max(area, 1 - area) >= SORTED_BY_LABEL and _rarer_class(rows) >= FEWEST_OF_A_CLASS
    if telling and HISTORY not in events.allow_leaks:
        raise EyecatchError(
            f"{name} has no time column, and a history's length alone predicts the label "
            f"(AUC {max(area, 1 - area):.3f}), so its rows seem sorted by label and not by time.",
            f'Set time, history_length = 0, or, for a real order, allow_leaks = ["{HISTORY}"].',
        )


def _sample(rows: Rows) -> Rows:
    """Take one row at random from each stretch: a fixed stride could land on one class only."""
    stride = -(-len(rows) // SAMPLED_ROWS) or 1
    starts = np.arange(len(rows) // stride) * stride
    within = random_uniform(key_of("sample"), starts) * stride
    return np.asarray(rows).take(starts + within.astype(np.int64))


def _rarer_class(rows: Rows) -> int:
    clicks = int(np.count_nonzero(rows["label"]))
    return min(clicks, len(rows) - clicks)


def _groups(featurizer: Featurizer, rows: Rows) -> dict[str, NDArray[np.integer]]:
    """Number each column's values. Numbers are binned, and missing ones get a bin of their own."""
    categorical, numeric = featurizer.features(rows)
    found: dict[str, NDArray[np.integer]] = {
        catalogue.name: catalogue.rows[rows[catalogue.role]] for catalogue in featurizer.catalogues
    }
    found.update(zip((each.name for each in featurizer.categorical), categorical.T, strict=True))
    stride = max(len(rows) // MOST_BINS, ROWS_PER_BIN)
    for column, values in zip(featurizer.numeric, numeric.T, strict=True):
        missing = np.isnan(values)
        edges = np.unique(np.sort(values[~missing])[::stride])
        # A value that repeats, as the 0 of a dwell time does, is kept apart from its neighbours.
        bins = edges.searchsorted(values, "left") + edges.searchsorted(values, "right")
        repeats = np.bincount(bins)[bins] > 1
        found[column.name] = np.where(missing, 0, bins + 1 + ((bins % 2 == 1) & ~repeats))
    return found


def _members_auc(
    column: CategoricalColumn, sets: NDArray[np.integer], fitted: Rows, judged: Rows
) -> float:
    """Judge each row by the best and by the worst of its values, either of which may be a leak."""
    (known, counts), (asked, sizes) = map(column.members.of_sets, np.split(sets, [len(fitted)]))
    rates = _click_rates(known, fitted["label"].repeat(counts), asked)
    extremes = (pick.reduceat(rates, sizes.cumsum() - sizes) for pick in (np.maximum, np.minimum))
    return max(auc(judged["label"] == 1, scores) or 0.0 for scores in extremes)


def _auc(
    fitted: NDArray[np.integer],
    fitted_labels: NDArray[np.int8],
    judged: NDArray[np.integer],
    judged_labels: NDArray[np.int8],
) -> float:
    return auc(judged_labels == 1, _click_rates(fitted, fitted_labels, judged)) or 0.0


def _click_rates(
    fitted: NDArray[np.integer], fitted_labels: NDArray[np.int8], judged: NDArray[np.integer]
) -> NDArray[np.float64]:
    size = int(max(fitted.max(), judged.max())) + 1
    # One row's worth of the overall rate gives an unseen group a middling score.
    clicks = np.bincount(fitted, fitted_labels, size) + fitted_labels.mean()
    rates = clicks / (np.bincount(fitted, minlength=size) + 1)
    return np.asarray(rates[judged])
