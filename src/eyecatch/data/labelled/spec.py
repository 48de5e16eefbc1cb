"""A spec that has `[pairs]` or `[classes]` in place of `[events]`."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from eyecatch.data.events_spec import Name, Paths
from eyecatch.data.reading import Layout
from eyecatch.data.spec import Spec, read_toml
from eyecatch.data.split import SPLITS
from eyecatch.media import EncoderSettings
from eyecatch.settings import Settings

TABLES = ("pairs", "classes")


class GivenSplits(Settings):
    """Examples that are already split. A split that is left out is taken from `train`."""

    train: Paths
    valid: Paths | None = None
    test: Paths | None = None


class ExamplesSpec(Layout):
    """What `[pairs]` and `[classes]` share."""

    path: Paths | GivenSplits
    """A path or a list of them; or a table of `train`, and `valid` or `test` or both."""
    valid_share: float = Field(0.1, gt=0, lt=1)
    """The share for validation, unless `path` gives that split."""
    test_share: float = Field(0.1, gt=0, lt=1)
    """The share for testing, unless `path` gives that split."""

    @property
    def paths(self) -> dict[str, list[str]]:
        """By split. Examples that are yet to be split are all under `train`."""
        if isinstance(self.path, GivenSplits):
            return {split: paths for split in SPLITS if (paths := getattr(self.path, split))}
        return {"train": self.path}

    @field_validator("path", mode="before")
    @classmethod
    def _check_path(cls, path: object) -> object:
        # Left to the union, any mistake here would be reported against its first member.
        by_split = isinstance(path, dict) and "train" in path and set(path) <= set(SPLITS)
        for paths in path.values() if isinstance(path, dict) and by_split else [path]:
            listed = paths if isinstance(paths, list) and paths else [paths]
            if not all(each and isinstance(each, str | GivenSplits) for each in listed):
                raise ValueError(
                    f"{path!r} names no examples.\n"
                    "Give a path, a list of paths, or a table of train, valid and test paths."
                )
        return path

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.valid_share + self.test_share >= 1:
            raise ValueError("valid_share and test_share leave nothing to train on.\nLower them.")
        return self


class PairsSpec(ExamplesSpec):
    """The `[pairs]` table: two texts a row, and whether they match."""

    left: Name
    """The column of questions. The rows that share one are ranked against each other."""
    right: Name
    """The column of candidate answers."""
    label: Name
    """The column that says whether the candidate is an answer."""
    positive_from: float | None = None
    """For graded labels: a row matches when its label is at least this."""

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        if len({self.left, self.right, self.label}) < 3:
            raise ValueError("left, right and label share a column.\nName three columns.")
        return self


class ClassesSpec(ExamplesSpec):
    """The `[classes]` table: a folder of class folders, or a list of files and their classes."""

    file: Name = "path"
    """A list's column of paths, which are relative to the list's own folder."""
    label: Name = "label"
    """A list's column of classes."""
    modality: Literal["image", "audio"] | None = None
    """Which files count, if the folders hold both photos and clips."""


class LabelledSpec(Settings):
    """Everything that a dataset of labelled examples is made from."""

    name: Name
    """What the dataset goes by."""
    pairs: PairsSpec | None = None
    classes: ClassesSpec | None = None
    encoders: EncoderSettings = EncoderSettings()
    """What a model uses unless its own setting `encoder` names another."""
    base: Path = Path()
    """The folder that relative paths start from."""

    @property
    def table(self) -> str:
        """Which of the two it has."""
        return "pairs" if self.pairs else "classes"

    def resolved(self) -> Self:
        """Pin a local encoder's place, which outlives the spec file."""
        return self.model_copy(update={"encoders": self.encoders.resolved(self.base.absolute())})

    @model_validator(mode="before")
    @classmethod
    def _need_one_table(cls, values: Any) -> Any:
        if isinstance(values, dict):
            found = [table for table in ("events", *TABLES) if values.get(table) is not None]
            if len(found) != 1:
                raise ValueError("a spec has one of [events], [pairs] and [classes].\nKeep one.")
        return values

    @field_validator("name")
    @classmethod
    def _keep_versions_apart(cls, name: str) -> str:
        return Spec._keep_versions_apart(name)


def load_spec(path: Path) -> Spec | LabelledSpec:
    """Read a TOML file as the kind of spec that its tables show."""
    if not (values := read_toml(path)).keys() & TABLES:
        return Spec.load(path)
    spec = LabelledSpec.parse(values, str(path))
    return spec.model_copy(update={"base": path.absolute().parent / spec.base})
