"""What a version is made from: a spec's files, or new files and the version before."""

from dataclasses import dataclass
from pathlib import Path

from eyecatch.data.dataset import Dataset
from eyecatch.data.events_spec import SplitPaths
from eyecatch.data.reading import Layout, Source, find_files
from eyecatch.data.spec import Spec
from eyecatch.errors import EyecatchError
from eyecatch.media import TEXT, Modality, holds_vectors


@dataclass(frozen=True)
class Inputs:
    spec: Spec
    events: dict[int | None, Source]
    """A source for each split that has its own, or else one under `None`."""
    tables: dict[str, Source]
    """The side tables to read, by role."""
    media: dict[Modality, Path]
    """What to read: a folder of files, the folder that a column starts from, or ready vectors."""
    earlier: Dataset | None
    """The version to append to."""
    settled: dict[str, dict[str, str]]
    """As in `Dataset.settled`. Each table that is read adds what it shows."""

    @classmethod
    def of(cls, spec: Spec) -> "Inputs":
        path = spec.events.path
        events: dict[int | None, Source]
        if isinstance(path, SplitPaths):
            parts = enumerate([path.train, path.valid, path.test])
            events = {split: find_files(each, spec.base) for split, each in parts if each}
        else:
            events = {None: find_files(path, spec.base)}
        tables: dict[str, Source] = {
            role: find_files(patterns, spec.base)
            for role in ("user", "item")
            if (patterns := spec.side(role).path)
        }
        return cls(spec, events, tables, {m: _place(spec, m) for m in spec.modalities}, None, {})

    @classmethod
    def onto(
        cls,
        earlier: Dataset,
        events: Source,
        tables: dict[str, Source],
        media: dict[Modality, Path],
    ) -> "Inputs":
        """Take files that come after `earlier`, and refuse those that its spec has no use for."""
        spec, name = earlier.spec, f'the dataset "{earlier.name}"'
        for role in tables:
            if not spec.side(role).path:
                raise EyecatchError(
                    f"{name} has no table of {role}s, so --{role}s has nothing to update.",
                    f"Leave it out, or set path under [{role}s] and add the dataset again.",
                )
        for modality, place in media.items():
            _check_place(spec, modality, place, has_table="item" in tables)
        if "item" in tables:
            media = {m: _place(spec, m) for m in spec.modalities if _by_column(spec, m)} | media
        return cls(spec, {None: events}, tables, media, earlier, dict(earlier.settled))

    @property
    def earlier_folder(self) -> Path | None:
        return self.earlier.folder if self.earlier else None

    def layout(self, declared: Layout, table: str) -> Layout:
        return declared.for_other_files(self.settled.get(table)) if self.earlier else declared


def _place(spec: Spec, modality: Modality) -> Path:
    if spec.encoders.is_vectors(modality):
        return Path(spec.encoders.of(modality))
    return spec.base / Path(spec.items.folder(modality) or ".").expanduser()


def _by_column(spec: Spec, modality: Modality) -> bool:
    return bool(spec.items.column(modality)) and not spec.encoders.is_vectors(modality)


def _check_place(spec: Spec, modality: Modality, place: Path, *, has_table: bool) -> None:
    name, key = f'the dataset "{spec.name}"', modality.key
    if modality not in spec.modalities:
        raise EyecatchError(
            f"{name} has no {key}, so --{key} has nothing to update.",
            f"Leave it out, or set {key} under [items] and add the dataset again.",
        )
    if spec.encoders.is_vectors(modality) and not (holds_vectors(place) and place.is_file()):
        raise EyecatchError(
            f"{name} has ready vectors, but {place} is no file of them.",
            f"Give --{key} a .npz or .parquet file.",
        )
    if _by_column(spec, modality) and (modality == TEXT or not has_table):
        raise EyecatchError(
            f'{name} finds its {modality.noun}s by the column "{spec.items.column(modality)}".',
            "Give the table that has it, as --items." + " Leave --text out." * (modality == TEXT),
        )
