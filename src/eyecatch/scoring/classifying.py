"""A trained `classifier`, used on photos or clips."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import torch
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from eyecatch.auc import Scores
from eyecatch.data.labelled import ClassesSpec
from eyecatch.data.labelled.classes import describe_files
from eyecatch.data.labelled.files import reading_files
from eyecatch.data.labelled.listing import Listed, as_text, list_folder, modality_of, read_list
from eyecatch.data.reading import Source, files_of, original_rows
from eyecatch.errors import EyecatchError, suggest
from eyecatch.formatting import printable
from eyecatch.media import MODALITIES, encode_with, features
from eyecatch.media.encoders import Encoder, saved_encoder
from eyecatch.media.grids import choose_grid
from eyecatch.media.modalities import UnreadableError
from eyecatch.models.classifier.model import Classifier
from eyecatch.models.classifier.settings import ClassifierSettings
from eyecatch.progress import notify
from eyecatch.scoring.labelled_metrics import likeliest, measure_classes
from eyecatch.scoring.output import with_columns
from eyecatch.scoring.standalone import LabelledEvaluation, StandaloneModel, scratch_database
from eyecatch.tracking.confusions import Confusion

SCORED_AT_ONCE = 64


@torch.inference_mode()
def score_files(model: Classifier, raw: NDArray[np.float32]) -> Scores:
    """Map raw features `[files, width]` to probabilities `[files, classes]`."""
    logits = model(torch.from_numpy(raw).to(model.mean.device))
    scores: Scores = logits.double().softmax(1).cpu().numpy()
    return scores


class FileClassifier(StandaloneModel):
    """Classifies files. `rows` is a file, a glob, a folder, a table of paths, or a list of those.

    A file that can't be read is reported. It has no prediction, and isn't measured.
    """

    network: Classifier

    @property
    def classes(self) -> list[str]:
        return self.record.classes

    def score(self, rows: Source) -> Scores:
        """Return probabilities `[files, classes]`, which are NaN for an unreadable file."""
        with scratch_database() as db:
            files = self._list(db, rows)
        return self._score([each.path for each in files], files)

    def score_contents(self, files: Sequence[bytes]) -> Scores:
        """Return probabilities `[files, classes]` for files in memory, which must all be sound."""
        encoder, values = self._loaded, []
        for place, content in enumerate(files):
            try:
                values.append(encoder.decode(content).value)
            except UnreadableError as error:
                raise EyecatchError(
                    f"files.{place}: it can't be read ({error}).", f"Send a {self._modality.noun}."
                ) from None
        parts = (values[at : at + SCORED_AT_ONCE] for at in range(0, len(values), SCORED_AT_ONCE))
        return np.concatenate([score_files(self.network, encoder.encode(part)) for part in parts])

    def evaluate(
        self, rows: Source | None = None, *, by: str | None = None, k: int | None = None
    ) -> LabelledEvaluation:
        """Measure the model on a folder of class folders or a list, by default its test split.

        `by` is a column of the list, or `label` for each class.
        """
        if k is not None and k < 1:
            raise EyecatchError(f"k is {k}.", "Use 1 or more.")
        by_class = by in ("label", self._spec.label)
        files, scores = self._score_labelled(rows, None if by_class else by)
        readable = ~np.isnan(scores[:, 0])
        files, scores = [f for f, ok in zip(files, readable, strict=True) if ok], scores[readable]
        places = {name: place for place, name in enumerate(self.classes)}
        labels = np.array([places[each.label or ""] for each in files])
        cells = pa.array([each.label if by_class else each.kept for each in files], pa.string())
        return self._evaluation(
            lambda chosen: measure_classes(labels[chosen], scores[chosen], k or self._top_k),
            by,
            cells if by_class or (rows is not None and not _places(rows)) else None,
            Confusion.of(self.classes, [each.name for each in files], labels, scores),
        )

    @cached_property
    def _loaded(self) -> Encoder:
        return self._encoder.load()

    @property
    def _spec(self) -> ClassesSpec:
        assert self.record.spec.classes
        return self.record.spec.classes

    def _build(self, encoder: Path) -> None:
        record = self.record
        settings = ClassifierSettings.model_validate(record.settings)
        self._modality, self._top_k = MODALITIES[record.modality], settings.top_k
        self.network = Classifier(settings, record.raw_width, len(record.classes))
        if settings.from_scratch:
            self._encoder = choose_grid(self._modality, settings.size)
        else:
            self._encoder = saved_encoder(self._modality, record.spec.encoders, encoder)

    def _predict(
        self, db: DuckDBPyConnection, rows: Source, column: str
    ) -> tuple[pa.RecordBatchReader, int]:
        files = self._list(db, rows)
        scores = self._score([each.path for each in files], files)
        name = "prediction" if column == "score" else f"{column}_prediction"
        unread, added = np.isnan(scores[:, 0]), []
        for place, guesses in enumerate(likeliest(scores, self._top_k).T, 1):
            suffix = f"_{place}" if place > 1 else ""
            names = pa.array(self.classes).take(pa.array(guesses, mask=unread))
            chances = pa.array(scores[np.arange(len(files)), guesses], mask=unread)
            added += [(f"{name}{suffix}", names), (f"{column}{suffix}", chances)]
        if _places(rows):
            original = pa.table({"path": [each.name for each in files]}).to_reader()
        else:
            original = original_rows(db, rows, self._spec.for_other_files())
        return with_columns(original, added), len(files)

    def _list(
        self, db: DuckDBPyConnection, rows: Source, labelled: bool = False, keep: str | None = None
    ) -> list[Listed]:
        if not (places := _places(rows)):
            layout = self._spec.for_other_files()
            return read_list(db, rows, self._spec, layout, labelled=labelled, keep=keep)
        files = []
        for place in places:
            if place.is_dir():
                found = list_folder(place, [self._modality], labelled=labelled)
                files += [each._replace(name=as_text(each.path)) for each in found]
            elif labelled:
                raise EyecatchError(
                    f"nothing says which class {place} is of.",
                    "Give a folder of class folders, or a list of files and their classes.",
                )
            else:
                files += [Listed(each, as_text(each)) for each in files_of(place)]
        return files

    def _score_labelled(self, rows: Source | None, keep: str | None) -> tuple[list[Listed], Scores]:
        if rows is None:
            dataset = self._dataset()
            paths, digests, labels = dataset.rows("test").to_pydict().values()
            files = [
                Listed(Path(p), p, self.classes[n]) for p, n in zip(paths, labels, strict=True)
            ]
            with reading_files(dataset.folder, digests) as sources:
                return files, self._score(sources, files)
        with scratch_database() as db:
            files = self._list(db, rows, labelled=True, keep=keep)
        for unknown in sorted({each.label or "" for each in files} - {*self.classes}):
            raise EyecatchError(
                f'the model knows no class "{unknown}".', suggest(unknown, self.classes)
            )
        return files, self._score([each.path for each in files], files)

    def _score(self, sources: Sequence[features.Source], files: list[Listed]) -> Scores:
        scores = np.full((len(files), len(self.classes)), np.nan)
        with (
            TemporaryDirectory() as store,
            encode_with(self._modality, sources, self._encoder, Path(store)) as raw,
        ):
            present = np.flatnonzero(raw.present)
            for start in range(0, len(present), SCORED_AT_ONCE):
                chosen = present[start : start + SCORED_AT_ONCE]
                scores[chosen] = score_files(self.network, raw.read(chosen))
        if unreadable := [f"{files[i].path} ({why})" for i, why in raw.unreadable.items()]:
            if not len(present):
                noun = self._modality.noun
                raise EyecatchError(
                    f"no file can be read as a {noun}. One is {unreadable[0]}.",
                    f"Give {noun}s. A list's paths are relative to its own folder.",
                )
            notify("warning: " + printable(describe_files(unreadable, "can't be read")))
        return scores


def _places(rows: Source) -> list[Path]:
    """Return the photos, clips and folders that `rows` names, or none if it is a table."""
    given = rows if isinstance(rows, list | tuple) else [rows]
    names = [each for each in given if isinstance(each, str | os.PathLike)]
    paths = [Path(os.path.expanduser(name)) for name in names]  # noqa: PTH111
    found = [file for path in paths for file in ([path] if path.is_dir() else files_of(path)[:1])]
    return paths if all(path.is_dir() or modality_of(path) for path in found) else []
