"""Guessing the roles of a click log's columns, from their names and their first values."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from eyecatch.auc import auc
from eyecatch.data.drafting.samples import DATE, NUMBER, Sample, read_samples
from eyecatch.data.preparing.leaks import NEAR_PERFECT, follows_item
from eyecatch.data.reading import SPLITS, Layout

SHOWN_ROWS, SHOWN_CHARACTERS = 6, 200
# With fewer rows, or fewer of each label, a pattern among the values may be chance.
ENOUGH_ROWS = 20

# Each role's names, best first, in lower case and without punctuation.
USERS = ("u(ser)?", "customer|client|visitor|member|shopper|buyer|reviewer|account")
ITEMS = ("item", "product|article|sku|movie|book|song|track|video|listing|asin", "ad(group)?|iid")
REQUESTS = ("(request|req|page|pageview|pv|search|query|slate|impression)id",)
CLICKS = ("label|target|y", "(is|has|was)?(click|clicks|clicked|clk)")
OUTCOMES = ("(is|has)?(bought|buy|purchased?|ordered|converted|conversion|used|liked?|installed)",)
RATINGS = ("ratings?|stars|overall",)
HISTORIES = (".*(hist|seq|past|previous|recent|behaviou?r).*",)
TIMES = ("(event|unix)?(time|timestamp|ts|datetime)(ms|utc)?", "(event)?date|dt|step")

# These are sought among a name's words.
AFTERMATH = r"dwell|watch time|time spent|revenue|cart|(click|purchase|conversion) (time|ts|date)"
MODEL_OUTPUTS = "propensity|pctr|prediction|predicted"
CODES = r"id|code|type|no|level|class|group|category|zip|position|pos|^c \d+"
QUANTITIES = r"price|age|amount|count|num|total|quantity|qty|year|views|days|^i \d+"


class GuessedColumn(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    name: str
    role: str | None
    """The key of the spec that would name it."""
    why_not: str | None
    """Why it has none."""
    cells: list[str]
    """The first few."""


class Guess(BaseModel):
    """What a table seems to hold."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    columns: list[GuessedColumn]
    headerless: bool
    """Whether the columns' names are made up, for the spec's `columns`."""
    positive_from: int | None = None

    def named(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]


@dataclass
class Draft:
    """The columns that have no role yet, and those that have."""

    columns: list[Sample]
    headerless: bool
    whole: bool
    """Whether the samples have all the rows."""
    roles: dict[str, Sample] = field(default_factory=dict)

    @property
    def free(self) -> list[Sample]:
        """Those that have a name of their own, by which a spec could give them one."""
        names, taken = Counter(column.name for column in self.columns), self.roles.values()
        return [c for c in self.columns if c.name and names[c.name] == 1 and c not in taken]

    def take(self, role: str, fits: Callable[[Sample], object], names: tuple[str, ...]) -> None:
        """Give `role`, if it is still open, to the column that fits and has the best name."""
        for name in names:
            for column in self.free:
                named = re.fullmatch(name, column.words.replace(" ", ""))
                if role not in self.roles and named and fits(column):
                    self.roles[role] = column

    def finish(self, why_not: Callable[[Sample], str | None]) -> Guess:
        """Make a feature of each free column, unless there is a reason against it."""
        roles, free, guessed = {c: role for role, c in self.roles.items()}, self.free, []
        for column in self.columns:
            role, reason = roles.get(column), None
            if not role:
                reason = why_not(column) if column in free else "has no name of its own"
                role = None if reason else _kind_of_feature(column)
            cells = [cell[:SHOWN_CHARACTERS] for cell in column.cells[:SHOWN_ROWS]]
            guessed.append(GuessedColumn(name=column.name, role=role, why_not=reason, cells=cells))
        return Guess(columns=guessed, headerless=self.headerless)


def guess_events(path: Path | str, layout: Layout) -> Guess:
    draft = Draft(*read_samples(path, layout))
    if draft.headerless:
        _name_by_values(draft.columns)
    _assign_roles(draft)
    item, label = draft.roles.get("item"), draft.roles.get("label")
    positive_from, clicks = lowest_positive(label) if label else None, None
    if label:
        codes = np.array(label.label_codes) == 1
        clicks = codes if positive_from is None else label.numbers >= positive_from

    def why_not(column: Sample) -> str | None:
        reason = reason_to_omit(column, clicks, draft.whole)
        if not reason and item and not label and _follows(column, item):
            return "describes the item, so it belongs under [items]"
        return reason

    return draft.finish(why_not).model_copy(update={"positive_from": positive_from})


def id_names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"({name}){end}" for name in names for end in ("(id|key|no|code)", ""))


def _kind_of_feature(column: Sample) -> str:
    if _holds_several(column):
        return "multi_valued"
    return "numeric" if _is_quantity(column) else "categorical"


def _name_by_values(columns: list[Sample]) -> None:
    """Name a headerless log's columns by the customs: user and item first, or else the label."""
    rest, found = columns, {}
    if len(columns) > 1 and not columns[0].is_binary():
        found["user"], found["item"], *rest = columns
    for name, fits in (
        ("time", Sample.is_time),
        ("label", Sample.is_binary),
        ("rating", lambda column: "label" not in found and column.is_rating()),
    ):
        if column := next(filter(fits, rest), None):
            found[name] = column
    for name, column in found.items():
        column.name = name


def _assign_roles(draft: Draft) -> None:
    def orders_rows(column: Sample) -> bool:
        readable = column.is_time() or column.all_fit(NUMBER) or column.mentions("time|date")
        return readable and "" not in column.cells and (len(column.values) > 2 or not draft.whole)

    def is_split(column: Sample) -> bool:
        return {value.lower() for value in column.values or {""}} <= set(SPLITS)

    draft.take("user", lambda column: column.values, id_names(USERS))
    draft.take("item", lambda column: column.values, id_names(ITEMS))
    draft.take("label", Sample.is_binary, CLICKS + OUTCOMES)
    draft.take("label", lambda column: np.isfinite(column.numbers).all(), RATINGS + CLICKS)
    if "item" not in draft.roles:  # Without items, there can be no sampled negatives.
        draft.take("label", Sample.is_binary, (".*",))
    draft.take("time", orders_rows, TIMES)
    draft.take("time", lambda c: orders_rows(c) and c.all_fit(DATE), (".*",))
    draft.take(
        "time", lambda c: orders_rows(c) and c.all_fit(r"\d{8,}"), (".*(time|date|at|hour)",)
    )
    draft.take("split", is_split, (".*",))
    if "item" in draft.roles:
        draft.take("history", _holds_ids(draft.roles["item"]), HISTORIES)
    if {"user", "item"} <= set(draft.roles) and "history" not in draft.roles:
        draft.take("request", lambda column: len(column.values) < len(column.cells), REQUESTS)


def _holds_ids(item: Sample) -> Callable[[Sample], bool]:
    """Tell a column of lists in which some of the items occur."""

    def fits(column: Sample) -> bool:
        listed = column.nested or any("^" in value or value[0] == "[" for value in column.values)
        members = (id for value in column.values for id in re.split(r"[\^\[\],'\" ]+", value))
        return listed and not item.values.isdisjoint(members)

    return fits


def lowest_positive(label: Sample) -> int | None:
    if label.is_binary():
        return None
    is_rating = label.mentions(RATINGS[0]) or label.numbers.min() > 0
    return math.ceil(0.75 * label.numbers.max()) if is_rating else 1


def _holds_several(column: Sample) -> bool:
    return sum("|" in value for value in column.values) > len(column.values) / 10


def reason_to_omit(column: Sample, clicks: np.ndarray | None, whole: bool) -> str | None:
    values, rows = column.values, len(column.cells)
    many = len(values) >= ENOUGH_ROWS and not _holds_several(column)
    joined = sum("^" in value for value in values)
    if column.nested or joined > len(values) / 10:
        return "holds lists"
    if not values or (len(set(column.cells)) == 1 and whole and rows >= ENOUGH_ROWS):
        return "is the same in every row" if values else "is empty"
    outcome = "|".join(CLICKS[1:] + OUTCOMES + RATINGS)
    if column.mentions(AFTERMATH) or re.fullmatch(outcome, column.words.replace(" ", "")):
        return "may only be known after the click, which would be a leak"
    if column.mentions(MODEL_OUTPUTS):
        return "looks like another model's output"
    if column.all_fit(DATE) or (column.is_time() and column.mentions("time|timestamp|ts|at")):
        return "holds times, which later rows won't share"
    if many and sum(value.count(" ") for value in values) >= 3 * len(values):
        return "is free text"
    counts_rows = bool((column.numbers[1:] == column.numbers[:-1] + 1).all())
    if many and len(values) == rows and (counts_rows or not _is_quantity(column)):
        return "is different in every row, like a row id"
    if clicks is not None and _gives_away(column, clicks):
        return "alone predicts the label almost perfectly, like a leak"
    return None


def _gives_away(column: Sample, clicks: np.ndarray) -> bool:
    """Whether the column's AUC is near 1: as a number, or by its categories' click rates."""
    if min(clicks.sum(), (~clicks).sum()) < ENOUGH_ROWS:
        return False
    scores = np.nan_to_num(column.numbers, nan=-np.inf)
    if len(column.values) <= len(clicks) / ENOUGH_ROWS:
        groups = np.unique(column.cells, return_inverse=True)[1]
        scores = (np.bincount(groups, clicks) / np.bincount(groups))[groups]
    return abs((auc(clicks, scores) or 0.0) - 0.5) > NEAR_PERFECT - 0.5


def _follows(column: Sample, item: Sample) -> bool:
    items, values = (np.unique(each.cells, return_inverse=True)[1] for each in (item, column))
    return follows_item(items, column.numbers if _is_quantity(column) else values)


def _is_quantity(column: Sample) -> bool:
    if not column.all_fit(NUMBER) or any(re.match(r"0\d", value) for value in column.values):
        return False
    if column.mentions(CODES):
        return False
    if column.mentions(QUANTITIES):
        return True
    # pandas writes whole numbers with ".0" when their column has gaps.
    if not column.all_fit(r"-?\d+(\.0)?" if "" in column.cells else r"-?\d+"):
        return True
    # Counts crowd towards zero, while codes spread over their range.
    numbers = column.numbers[~np.isnan(column.numbers)]
    return len(column.values) > 12 and numbers.min() <= 1 and np.median(numbers) < numbers.max() / 4
