"""A first spec for a table, with each column's role guessed from its name and its values."""

import json
import math
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from eyecatch.auc import auc
from eyecatch.data.preparing.leaks import NEAR_PERFECT, follows_item
from eyecatch.data.reading import LABELS, MISSING, SPLITS, Layout, connect, first_rows
from eyecatch.errors import EyecatchError

SAMPLE_ROWS = 50_000
# With fewer rows, or fewer of each label, a pattern among the values may be chance.
ENOUGH_ROWS = 20

# Each role's names, best first, in lower case and without punctuation.
USERS = ("u(ser)?", "customer|client|visitor|member|shopper|buyer|reviewer|account")
ITEMS = ("item", "product|article|sku|movie|book|song|track|video|listing|asin", "ad(group)?|iid")
REQUESTS = ("(request|req|page|pageview|pv|search|query|slate|impression)id",)
CLICKS = ("label|target|y", "(is|has|was)?(click|clicks|clicked|clk)")
OUTCOMES = ("(is|has)?(bought|buy|purchased?|ordered|converted|conversion|used|liked?|installed)",)
RATINGS = ("ratings?|stars|overall",)
TIMES = ("(event|unix)?(time|timestamp|ts|datetime)(ms|utc)?", "(event)?date|dt|step")

# These are sought among a name's words.
AFTERMATH = r"dwell|watch time|time spent|revenue|cart|(click|purchase|conversion) (time|ts|date)"
MODEL_OUTPUTS = "propensity|pctr|prediction|predicted"
CODES = r"id|code|type|no|level|class|group|category|zip|position|pos|^c \d+"
QUANTITIES = r"price|age|amount|count|num|total|quantity|qty|year|views|days|^i \d+"

NUMBER = re.compile(r"[-+]?(\d{1,3}([.,' ]\d{3})+|\d*)[.,]?\d+([eE][-+]?\d+)?")
DATE = re.compile(r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Z][a-z]+[- ]\d{2,4})([T ,].*)?")
FOOTER = """
# [items]                    # optional, as is each key in it; [users] has the same shape
# path = "items.csv"
# id = "item_id"
# categorical = ["brand"]
# images = "photos"          # a folder in which each file's stem is an item id
# text = "title"
# audio = "clips"
"""


@dataclass(eq=False)
class Sample:
    """A column's name, and its first cells as text, with "" for a missing one."""

    name: str
    cells: list[str]
    nested: bool = False

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells) - {""}

    @cached_property
    def words(self) -> str:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower()
        return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced))

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(rf"\b({pattern})\b", self.words))

    def all_fit(self, pattern: str | re.Pattern[str]) -> bool:
        return bool(self.values) and all(map(re.compile(pattern).fullmatch, self.values))

    @cached_property
    def numbers(self) -> np.ndarray:
        """The cells as numbers, with NaN for all others. It is exact enough to guess from."""
        plain = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?").fullmatch
        return np.array([float(c.replace(",", ".")) if plain(c) else np.nan for c in self.cells])

    @property
    def label_codes(self) -> list[int | None]:
        return [LABELS.get(cell.lower().removesuffix(".0")) for cell in self.cells]

    def is_binary(self) -> bool:
        return any(set(self.label_codes) <= {negative, 1} for negative in (0, -1))

    def is_rating(self) -> bool:
        whole_scale = 1 < len(self.values) <= 21
        return whole_scale and bool(((self.numbers >= 0) & (self.numbers <= 10)).all())

    def is_time(self) -> bool:
        """Whether the values alone show it: dates, or Unix times from 1990 to 2040."""
        unix = self.all_fit(r"([6-9]|1\d|2[01])\d{8}(\d{3}){0,3}(\.\d+)?")
        return "" not in self.cells and (unix or self.all_fit(DATE))


@dataclass
class Draft:
    """The columns that have no role yet, and those that have."""

    free: list[Sample]
    roles: dict[str, Sample] = field(default_factory=dict)

    def take(self, role: str, fits: Callable[[Sample], object], names: tuple[str, ...]) -> None:
        """Give `role`, if it is still open, to the column that fits and has the best name."""
        for name in names:
            for column in self.free:
                named = re.fullmatch(name, column.words.replace(" ", ""))
                if role not in self.roles and named and fits(column):
                    self.roles[role] = column
        self.free = [column for column in self.free if column not in self.roles.values()]


def draft_spec(path: Path | str, encoding: str | None = None) -> str:
    """Write a commented TOML spec for the events in `path`."""
    columns, headerless, whole = _sample(path, Layout.parse({"encoding": encoding}, ""))
    draft = Draft([c for c in columns if c.name and [o.name for o in columns].count(c.name) == 1])
    unnamed = [column for column in columns if column not in draft.free]
    _assign_roles(draft, whole)
    roles, label = draft.roles, draft.roles.get("label")
    positive_from = _positive_from(label) if label else None
    clicks = None
    if label:
        codes = np.array(label.label_codes) == 1
        clicks = codes if positive_from is None else label.numbers >= positive_from

    left_out = dict.fromkeys(unnamed, "has no name of its own")
    left_out |= {c: why for c in draft.free if (why := _reason_to_omit(c, clicks, whole))}
    if "item" in roles and not label:
        about_item = "describes the item, so it belongs under [items]"
        left_out = {c: about_item for c in draft.free if _follows(c, roles["item"])} | left_out
    features = [column for column in draft.free if column not in left_out]

    name = re.sub(r"[^-\w]+", "-", Path(path).name.partition(".")[0]).strip("-")
    lines = [
        "# A draft: the roles are guesses, so check them. A column with no role is ignored.",
        f"name = {_quote(name or 'events')}",
        "",
        "[events]",
        _noted(f"path = {_quote(str(path))}", "relative to this spec"),
    ]
    if encoding:
        lines.append(f"encoding = {_quote(encoding)}")
    if headerless:
        lines += ["# The file has no header, so these names are ours.", _array("columns", columns)]
    for role, example, absence in (
        ("user", "user_id", "no histories"),
        ("item", "item_id", "a plain labelled table"),
        ("time", "timestamp", "row order is time order"),
        ("label", "clicked", "every row is a positive, and negatives are sampled"),
        ("split", "split", "80/10/10 by time"),
        ("request", "page_id", "rows of one request may see each other's clicks"),
    ):
        unset = _noted(f'# {role} = "{example}"', f"left out: {absence}")
        lines.append(f"{role} = {_quote(roles[role].name)}" if role in roles else unset)
        if role == "label" and positive_from is not None:
            lines.append(_noted(f"positive_from = {positive_from}", "the lowest positive label"))
    several = [c for c in features if _holds_several(c)]
    lines.append(
        _array("categorical", [c for c in features if not _is_quantity(c) and c not in several])
    )
    lines += [_array("multi_valued", several)] if several else []
    lines.append(_array("numeric", [c for c in features if _is_quantity(c)]))
    lines += [f"# Left out: {_quote(column.name)} {why}." for column, why in left_out.items()]
    return "\n".join(lines) + "\n" + FOOTER


def _sample(path: Path | str, layout: Layout) -> tuple[list[Sample], bool, bool]:
    """Read the first rows, and say whether there is no header and whether they are all the rows."""
    with TemporaryDirectory() as scratch, connect(Path(scratch)) as db:
        table = first_rows(db, path, layout)
    if not len(table):
        raise EyecatchError(f"{path} has no rows.", "Give a table with at least one row.")
    whole, table = len(table) <= SAMPLE_ROWS, table[:SAMPLE_ROWS]
    columns = []
    for name, array in zip(table.column_names, table.columns, strict=True):
        cells = ["" if value is None else str(value).strip() for value in array.to_pylist()]
        cells = ["" if cell in MISSING else cell for cell in cells]
        columns.append(Sample(name.strip(), cells, pa.types.is_nested(array.type)))
    headerless = _header_is_data(columns)
    if headerless:
        columns = [Sample(f"column_{n}", [c.name, *c.cells]) for n, c in enumerate(columns, 1)]
        _name_by_values(columns)
    return columns, headerless, whole


def _header_is_data(columns: list[Sample]) -> bool:
    def is_value(text: str) -> bool:
        return bool(NUMBER.fullmatch(text) or DATE.fullmatch(text))

    if [column.name for column in columns] == [str(n) for n in range(len(columns))]:
        return False  # As pandas names them.
    typed = [c for c in columns if c.name and (c.all_fit(NUMBER) or c.all_fit(DATE))]
    if typed:
        return all(is_value(column.name) or column.name in MISSING for column in typed)
    return sum(is_value(c.name) or c.name in c.values for c in columns) > len(columns) / 2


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


def _assign_roles(draft: Draft, whole: bool) -> None:
    def ids(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"({name}){end}" for name in names for end in ("(id|key|no|code)", ""))

    def orders_rows(column: Sample) -> bool:
        readable = column.is_time() or column.all_fit(NUMBER) or column.mentions("time|date")
        return readable and "" not in column.cells and (len(column.values) > 2 or not whole)

    def is_split(column: Sample) -> bool:
        return {value.lower() for value in column.values or {""}} <= set(SPLITS)

    draft.take("user", lambda column: column.values, ids(USERS))
    draft.take("item", lambda column: column.values, ids(ITEMS))
    draft.take("label", Sample.is_binary, CLICKS + OUTCOMES)
    draft.take("label", lambda column: not np.isnan(column.numbers).any(), RATINGS + CLICKS)
    if "item" not in draft.roles:  # Without items, there can be no sampled negatives.
        draft.take("label", Sample.is_binary, (".*",))
    draft.take("time", orders_rows, TIMES)
    draft.take("time", lambda c: orders_rows(c) and c.all_fit(DATE), (".*",))
    draft.take(
        "time", lambda c: orders_rows(c) and c.all_fit(r"\d{8,}"), (".*(time|date|at|hour)",)
    )
    draft.take("split", is_split, (".*",))
    if {"user", "item"} <= set(draft.roles):
        draft.take("request", lambda column: len(column.values) < len(column.cells), REQUESTS)


def _positive_from(label: Sample) -> int | None:
    if label.is_binary():
        return None
    is_rating = label.mentions(RATINGS[0]) or label.numbers.min() > 0
    return math.ceil(0.75 * label.numbers.max()) if is_rating else 1


def _holds_several(column: Sample) -> bool:
    return sum("|" in value for value in column.values) > len(column.values) / 10


def _reason_to_omit(column: Sample, clicks: np.ndarray | None, whole: bool) -> str | None:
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


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _noted(line: str, note: str) -> str:
    return f"{line:<27}  # {note}"


def _array(key: str, columns: list[Sample]) -> str:
    # The wrapper breaks at spaces, so those inside names hide as NULs, which `_quote` never leaves.
    items = ", ".join(_quote(column.name).replace(" ", "\0") for column in columns)
    lines = textwrap.wrap(items, 84, break_long_words=False, break_on_hyphens=False)
    body = "".join(f"\n    {line}" for line in lines) + ",\n" if len(lines) > 1 else items
    return f"{key} = [{body}]".replace("\0", " ")
