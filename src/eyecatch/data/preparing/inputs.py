"""What a version is made from: a spec's files, or new files and the version before."""

from dataclasses import dataclass
from pathlib import Path

from eyecatch.data.dataset import Dataset
from eyecatch.data.reading import Layout, Source, find_files
from eyecatch.data.spec import Spec, SplitPaths
from eyecatch.errors import EyecatchError
from eyecatch.media import holds_vectors


@dataclass(frozen=True)
class Inputs:
    spec: Spec
    events: list[Source]
    """One source, or one for each split."""
    tables: dict[str, Source]
    """The side tables to read, by role."""
    images: Path | None
    """A folder of photos, the folder that `image_column` starts from, or a file of vectors."""
    earlier: Dataset | None
    """The version to append to."""
    settled: dict[str, dict[str, str]]
    """As in `Dataset.settled`. Each table that is read adds what it shows."""

    @classmethod
    def of(cls, spec: Spec) -> "Inputs":
        path = spec.events.path
        parts = [path.train, path.valid, path.test] if isinstance(path, SplitPaths) else [path]
        events: list[Source] = [find_files(patterns, spec.base) for patterns in parts]
        tables: dict[str, Source] = {
            role: find_files(patterns, spec.base)
            for role in ("user", "item")
            if (patterns := spec.side(role).path)
        }
        images = Path(spec.encoders.image) if spec.encoders.is_vectors else _photos(spec)
        return cls(spec, events, tables, images if spec.has_images else None, None, {})

    @classmethod
    def onto(
        cls, earlier: Dataset, events: Source, tables: dict[str, Source], images: Path | None
    ) -> "Inputs":
        """Take files that come after `earlier`, and refuse those that its spec has no use for."""
        spec, name = earlier.spec, f'the dataset "{earlier.name}"'
        for role in tables:
            if not spec.side(role).path:
                raise EyecatchError(
                    f"{name} has no table of {role}s, so --{role}s has nothing to update.",
                    f"Leave it out, or set path under [{role}s] and add the dataset again.",
                )
        by_column = spec.items.image_column and not spec.encoders.is_vectors
        if images and not spec.has_images:
            raise EyecatchError(
                f"{name} has no images, so --images has nothing to update.",
                "Leave it out, or set images under [items] and add the dataset again.",
            )
        if images and spec.encoders.is_vectors and not (holds_vectors(images) and images.is_file()):
            raise EyecatchError(
                f"{name} has ready vectors, but {images} is no file of them.",
                "Give --images a .npz or .parquet file.",
            )
        if by_column and images and "item" not in tables:
            raise EyecatchError(
                f'{name} finds its photos by the column "{spec.items.image_column}".',
                "Give the table that has it, as --items.",
            )
        if by_column and "item" in tables:
            images = images or _photos(spec)
        return cls(spec, [events], tables, images, earlier, dict(earlier.settled))

    @property
    def earlier_folder(self) -> Path | None:
        return self.earlier.folder if self.earlier else None

    def layout(self, declared: Layout) -> Layout:
        return declared.for_other_files() if self.earlier else declared


def _photos(spec: Spec) -> Path:
    return spec.base / Path(spec.items.images or ".").expanduser()
