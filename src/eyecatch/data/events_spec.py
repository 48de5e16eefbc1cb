"""The `[events]` table of a spec, and what the other tables share with it."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from eyecatch.data.reading import Layout
from eyecatch.settings import Settings

MICROSECONDS = {"s": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6}
DURATION = re.compile(r"(\d{1,7}(?:\.\d+)?) ?([smhd])")

Name = Annotated[str, Field(min_length=1)]
Paths = Annotated[
    list[str], BeforeValidator(lambda path: [path] if isinstance(path, str) else path)
]


class SplitPaths(Settings):
    """Files that are already split."""

    train: Paths
    valid: Paths = Field(default_factory=list)
    test: Paths


class FeatureTable(Layout):
    """A table whose columns can be features."""

    categorical: list[Name] = Field(default_factory=list)
    """Columns whose values each get a trained vector."""
    numeric: list[Name] = Field(default_factory=list)
    """Columns of numbers."""
    multi_valued: list[Name] = Field(default_factory=list)
    """Columns that hold any number of categories, such as `Action|Comedy`."""
    value_separator: Name = "|"
    """What separates those."""

    @property
    def categories(self) -> list[str]:
        """The columns that are stored as one index a row. That of several values is their set's."""
        return self.categorical + self.multi_valued

    @property
    def features(self) -> list[str]:
        return self.categories + self.numeric

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        for name in self.features:
            if self.features.count(name) > 1:
                raise ValueError(f'"{name}" is listed twice.\nList it once, under one kind.')
        return self


class EventsSpec(FeatureTable):
    """The `[events]` table: what was shown, and what was clicked."""

    path: Paths | SplitPaths
    """A file, a glob or a list of them; or a table of `train`, `valid` and `test` paths."""
    user: Name | None = None
    """The column of user ids."""
    item: Name | None = None
    """The column of item ids."""
    time: Name | None = None
    """The column of times. Without it, row order is time order."""
    label: Name | None = None
    """The column of clicks. Without it, every row is a positive and negatives are sampled."""
    positive_from: float | None = None
    """For ratings: a row is positive when its label is at least this."""
    split: Name | None = None
    """A column of `train`, `valid` and `test`. Without it, the events are split by time."""
    valid_share: float = Field(0.1, ge=0, lt=1)
    """The share of the events, just before the test split, that is for validation."""
    test_share: float = Field(0.1, gt=0, lt=1)
    """The share of the events, the newest, that is for testing."""
    request: Name | None = None
    """A column of request ids. Rows of one request never see each other in their histories."""
    history: Name | None = None
    """A column of ready-made histories, oldest item first, in place of derived ones."""
    history_separator: Name = "^"
    """What separates their ids."""
    history_length: int = Field(50, ge=0, le=10_000)
    """How many of a user's newest positives a history holds. With `split` but no `time`, 0."""
    history_delay: str | None = None
    """How stale histories will be when the model is served, such as `90s`, `15m`, `1h`, `2d`."""
    negatives: int = Field(1, ge=1, le=100)
    """How many negatives are sampled for each positive, when there is no label."""
    negative_rate: float = Field(1.0, gt=0, le=1)
    """The share of non-clicks that the log kept. Scores are corrected for it."""
    min_count: int = Field(1, ge=1, le=10**9)
    """The training rows that a user, an item or a category needs for a vector of its own."""
    user_digits: int | None = Field(None, ge=0, le=100)
    """As `item_digits`, for users."""
    item_digits: int | None = Field(None, ge=0, le=100)
    """The width that leading zeros bring every id of digits to, where some files have lost them."""
    allow_leaks: list[Name] = Field(default_factory=list)
    """Features to accept although each alone predicts the label almost perfectly."""

    @property
    def has_histories(self) -> bool:
        return bool((self.user or self.history) and self.item and self.history_length)

    def digits(self, role: str) -> int | None:
        return self.user_digits if role == "user" else self.item_digits

    @property
    def split_by_time(self) -> bool:
        return not self.split and not isinstance(self.path, SplitPaths)

    @property
    def delay(self) -> int:
        """`history_delay`, in microseconds."""
        match = DURATION.fullmatch(self.history_delay or "")
        return round(float(match[1]) * MICROSECONDS[match[2]]) if match else 0

    @model_validator(mode="before")
    @classmethod
    def _no_histories_without_an_order(cls, values: Any) -> Any:
        # A table with a column of splits and no times has usually been shuffled or sorted.
        if isinstance(values, dict) and values.get("split") and not values.get("time"):
            return values if values.get("history") else {"history_length": 0} | values
        return values

    @field_validator("path", mode="before")
    @classmethod
    def _check_path(cls, path: object) -> object:
        # Left to the union, any mistake here would be reported against its first member.
        by_split = isinstance(path, dict) and {*path, "valid"} == set(SplitPaths.model_fields)
        for paths in path.values() if isinstance(path, dict) and by_split else [path]:
            listed = paths if isinstance(paths, list) else [paths]
            if not all(isinstance(each, str | SplitPaths) for each in listed):
                raise ValueError(
                    f"{path!r} names no files.\n"
                    "Give a path, a list of paths, or a table of train, valid and test paths."
                )
        return path

    @field_validator("history_delay")
    @classmethod
    def _check_duration(cls, text: str | None) -> str | None:
        if text is not None and not DURATION.fullmatch(text):
            raise ValueError(
                f'"{text}" is not a duration.\nWrite it as "90s", "15m", "1h" or "2d".'
            )
        return text

    @model_validator(mode="after")
    def _check_keys_fit_together(self) -> Self:
        needs = {
            "positive_from": ["label"],
            "history_delay": ["time", "user", "item"],
            "request": ["user", "item"],
            "history": ["item", "history_length"],
            "user_digits": ["user"],
            "item_digits": ["item"],
        }
        for key, others in needs.items():
            for other in others:
                if getattr(self, key) is not None and not getattr(self, other):
                    raise ValueError(f"{key} needs {other}.\nSet {other}, or remove {key}.")
        if self.history and (self.history_delay or self.request):
            raise ValueError(
                "history_delay and request only cut derived histories.\nRemove them, or history."
            )
        if not self.label and not self.item:
            raise ValueError("there is no label, and no item to sample negatives of.\nSet either.")
        if not self.label and self.negative_rate != 1:
            raise ValueError("negative_rate needs label.\nSet label, or remove negative_rate.")
        if self.label and self.negatives != 1:
            raise ValueError("negatives are only sampled when there is no label.\nRemove either.")
        if not (self.user or self.item or self.features):
            raise ValueError("no column is a feature.\nSet user, item, categorical or numeric.")
        if self.split and isinstance(self.path, SplitPaths):
            raise ValueError("both split and path say how to split the events.\nKeep one of them.")
        if self.valid_share + self.test_share >= 1:
            raise ValueError("valid_share and test_share leave nothing to train on.\nLower them.")
        return self

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        if self.user and self.user == self.item:
            raise ValueError(f'"{self.user}" is both user and item.\nName two columns.')
        for name in self.features:
            if name in (self.user, self.item):
                raise ValueError(f'"{name}" is a feature already, as an id.\nTake it off the list.')
        for name in filter(None, [self.user, self.item, self.history, *self.features]):
            if name == self.label and name not in self.allow_leaks:
                raise ValueError(
                    f'"{name}" is the label, so as a feature it gives the answer away.\n'
                    "Remove it from the features."
                )
        return self
