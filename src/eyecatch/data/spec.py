"""The spec: a TOML file that says where a dataset's files are and what their columns mean."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from eyecatch.data.reading import Layout
from eyecatch.errors import EyecatchError, suggest
from eyecatch.media import AUDIO, IMAGE, MODALITIES, TEXT, EncoderSettings, Modality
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
    history_length: int = Field(50, ge=0, le=10_000)
    """How many of a user's newest positives a history holds. With `split` but no `time`, 0."""
    history_delay: str | None = None
    """How stale histories will be when the model is served, such as `90s`, `15m`, `1h`, `2d`."""
    negatives: int = Field(1, ge=1, le=100)
    """How many negatives are sampled for each positive, when there is no label."""
    negative_rate: float = Field(1.0, gt=0, le=1)
    """The share of non-clicks that the log kept. Scores are corrected for it."""
    allow_leaks: list[Name] = Field(default_factory=list)
    """Features to accept although each alone predicts the label almost perfectly."""

    @property
    def has_histories(self) -> bool:
        return bool(self.user and self.item and self.history_length)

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
            return {"history_length": 0} | values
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
        }
        for key, others in needs.items():
            for other in others:
                if getattr(self, key) is not None and not getattr(self, other):
                    raise ValueError(f"{key} needs {other}.\nSet {other}, or remove {key}.")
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
        for name in filter(None, [self.user, self.item, *self.features]):
            if name == self.label and name not in self.allow_leaks:
                raise ValueError(
                    f'"{name}" is the label, so as a feature it gives the answer away.\n'
                    "Remove it from the features."
                )
        return self


class SideSpec(FeatureTable):
    """The `[users]` table: attributes that are joined to the events by id."""

    path: Paths | None = None
    """A file, a glob or a list of them."""
    id: Name | None = None
    """Its column of ids. By default, it has the same name as in the events."""
    text: Name | None = None
    """A column of free text. Items' text becomes raw features. No model reads users'."""

    @model_validator(mode="after")
    def _check_path(self) -> Self:
        if not self.path and (self.features or self.text):
            raise ValueError("columns are named, but no file.\nSet path.")
        return self


class ItemsSpec(SideSpec):
    """The `[items]` table: attributes, photos, text and audio."""

    images: str | None = None
    """A folder, searched recursively. A file's stem is its item's id."""
    image_column: Name | None = None
    """A column of image paths, relative to `images` if that is set, and else to the spec."""
    audio: str | None = None
    """A folder of clips, searched as `images` is."""
    audio_column: Name | None = None
    """A column of clips' paths, relative to `audio` if that is set, and else to the spec."""

    def folder(self, modality: Modality) -> str | None:
        """Return the folder of a modality's files."""
        return {IMAGE: self.images, AUDIO: self.audio}.get(modality)

    def column(self, modality: Modality) -> str | None:
        """Return the column that holds a modality's content, or the paths of its files."""
        return {IMAGE: self.image_column, TEXT: self.text, AUDIO: self.audio_column}[modality]

    @model_validator(mode="after")
    def _check_file_columns(self) -> Self:
        for modality in (IMAGE, AUDIO):
            if self.column(modality) and not self.path:
                key = f"{modality.name}_column"
                raise ValueError(f"{key} is set, but no file that has it.\nSet path.")
        return self


class Spec(Settings):
    """Everything that a dataset is made from."""

    name: Name
    """What the dataset goes by."""
    events: EventsSpec
    items: ItemsSpec = ItemsSpec()
    users: SideSpec = SideSpec()
    encoders: EncoderSettings = EncoderSettings()

    _base: Path = PrivateAttr(default_factory=Path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a TOML file. Its paths are relative to its own folder."""
        try:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise EyecatchError(
                f"{path}: {error.strerror}.",
                'Give the path of a spec. "eyecatch data init FILE" drafts one.',
            ) from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise EyecatchError(
                f"{path} is not valid TOML: {error}.",
                'Correct it, or draft a spec with "eyecatch data init FILE".',
            ) from None
        return cls.parse(values, str(path)).at(path.absolute().parent)

    def at(self, base: Path) -> Self:
        """Return the same spec, with its relative paths starting from `base`."""
        spec = self.model_copy()
        spec._base = base
        return spec

    def resolved(self) -> Self:
        """Pin a local encoder's place, which outlives the spec file."""
        return self.model_copy(update={"encoders": self.encoders.resolved(self.base.absolute())})

    @property
    def base(self) -> Path:
        """The folder that relative paths start from."""
        return self._base

    @property
    def modalities(self) -> list[Modality]:
        """Those that the items have."""
        return [
            each
            for each in MODALITIES.values()
            if self.items.folder(each) or self.items.column(each) or self.encoders.is_vectors(each)
        ]

    def side(self, role: str) -> SideSpec:
        """Return the table that describes each `user`, or each `item`."""
        return self.users if role == "user" else self.items

    def separator_of(self, column: str) -> str | None:
        """Return what separates a column's values, if it is multi-valued."""
        for prefix, table in (("", self.events), ("item.", self.items), ("user.", self.users)):
            if column.removeprefix(prefix) in table.multi_valued:
                return table.value_separator
        return None

    def feature_name(self, role: str, column: str) -> str:
        """Name a side table's column: `price`, or `item.price` if another table has one too."""
        events = self.events
        names = [events.user, events.item, *events.features]
        names += self.users.features + self.items.features + [m.name for m in self.modalities]
        return column if names.count(column) == 1 else f"{role}.{column}"

    @field_validator("name")
    @classmethod
    def _keep_versions_apart(cls, name: str) -> str:
        if "@" in name:
            raise ValueError('"@" marks a version, as in "shop@3".\nUse a name without it.')
        return name

    @model_validator(mode="after")
    def _check_joins(self) -> Self:
        for role, described in (
            ("user", self.users.path),
            ("item", self.items.path or self.modalities),
        ):
            if described and not getattr(self.events, role):
                raise ValueError(
                    f"the {role}s are described, but the events have no {role} column.\n"
                    f"Set {role} under [events]."
                )
        features = self.events.features + [
            self.feature_name(role, column)
            for role in ("user", "item")
            for column in self.side(role).features
        ]
        for name in self.events.allow_leaks:
            if name not in features:
                raise ValueError(f'allow_leaks: "{name}" is no feature.\n{suggest(name, features)}')
        return self
