"""The spec: a TOML file that says where a dataset's files are and what their columns mean."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import PrivateAttr, field_validator, model_validator

from eyecatch.data.events_spec import EventsSpec, FeatureTable, Name, Paths
from eyecatch.errors import EyecatchError, suggest
from eyecatch.media import AUDIO, IMAGE, MODALITIES, TEXT, EncoderSettings, Modality
from eyecatch.settings import Settings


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
        return cls.parse(read_toml(path), str(path)).at(path.absolute().parent)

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


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise EyecatchError(
            f"{path}: {error.strerror}.",
            'Give the path of a spec. "eyecatch data init FILE" drafts one.',
        ) from None
    except (ValueError, RecursionError) as error:
        raise EyecatchError(
            f"{path} is not valid TOML: {error}.",
            'Correct it, or draft a spec with "eyecatch data init FILE".',
        ) from None
