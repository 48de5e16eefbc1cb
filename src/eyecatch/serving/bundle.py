"""A bundle: one folder with all that a model needs, on any machine."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from pydantic import BaseModel, ConfigDict

from eyecatch.data import Dataset
from eyecatch.data.snapshot import write_snapshot
from eyecatch.data.summary import as_datetime
from eyecatch.errors import EyecatchError
from eyecatch.media import MediaStore, Modality
from eyecatch.media.encoders import EncoderChoice, require_encoder, saved_encoder
from eyecatch.models import kind_of
from eyecatch.ranks.exchange import Exchange
from eyecatch.scoring.model import Model
from eyecatch.scoring.origin import dataset_of
from eyecatch.scoring.shards import Holdings, load_shards, save_shards
from eyecatch.scoring.standalone import StandaloneModel
from eyecatch.serving.journal import JOURNAL, Journal
from eyecatch.tracking import Run, RunRecord
from eyecatch.workspace import Workspace, beside, publish, read_record, write_record

RECORD, DATA, ENCODERS = "bundle.json", "data", "encoders"
STANDALONE = {
    "matcher": "eyecatch.scoring.matching:Matcher",
    "classifier": "eyecatch.scoring.classifying:FileClassifier",
}


class About(BaseModel):
    """Which model this is, and how fresh."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    run: str
    model: str
    dataset: str
    refit: bool
    trained_until: datetime | None = None
    """The time of the newest event that it trained on, if events have times."""
    histories_until: datetime | None = None
    """That of the newest event of the dataset."""
    exported: datetime | None = None


@dataclass(frozen=True)
class Source:
    """A bundle, or a workspace's run: where a model, its encoders and its additions are."""

    folder: Path
    record: RunRecord
    about: About
    dataset: Dataset | None
    """`None` for a model of pairs or classes."""
    encoder: Callable[[Modality], EncoderChoice]

    @classmethod
    def of_run(cls, run: Run, workspace: Workspace) -> "Source":
        record = run.trained()
        model, ref, _ = record.built_in()
        dataset = None if kind_of(model) in STANDALONE else dataset_of(record, workspace)
        about = About(run=record.name, model=model, dataset=ref, refit=record.refit)
        if dataset and dataset.spec.events.time:
            trained = dataset.summary.splits["train"].last_time
            times = {"trained_until": trained, "histories_until": as_datetime(dataset.end)}
            about = about.model_copy(update=times)
        return cls(run.folder, record, about, dataset, partial(_chosen_encoder, dataset, workspace))

    @classmethod
    def of_bundle(cls, folder: Path) -> "Source":
        # A link to the folder may be pointed elsewhere while this one is still in use.
        folder = folder.resolve()
        if not is_bundle(folder):
            raise EyecatchError(
                f"{folder} is no bundle: it has no {RECORD}.", 'Make one with "eyecatch export".'
            )
        record, about = _read_whole(folder)
        dataset = None if kind_of(about.model) in STANDALONE else Dataset.open(folder / DATA)
        return cls(folder, record, about, dataset, partial(_bundled_encoder, dataset, folder))

    def load(self, device: str) -> Model | StandaloneModel:
        """Load the model as it was trained, with nothing added."""
        if self.dataset:
            return Model.open(self.record, self.dataset, Run(self.folder).weights, device)
        model: StandaloneModel = resolve_name(STANDALONE[kind_of(self.about.model)])(
            self.folder, device
        )
        return model


def is_bundle(folder: Path) -> bool:
    return os.path.isfile(folder / RECORD)  # noqa: PTH113 - Path's raises on a very long name


def _read_whole(folder: Path) -> tuple[RunRecord, About]:
    """Read a bundle's record, and check that its files have arrived."""
    name = RECORD
    with suppress(ValueError, KeyError, TypeError, AttributeError, FileNotFoundError):
        stored = read_record(folder / RECORD)
        record, about = RunRecord(**stored["run"]), About(**stored["about"])
        for name, size in stored["sizes"].items():
            if (folder / name).stat().st_size != size:
                break
        else:
            return record, about
    raise EyecatchError(
        f"the bundle {folder} is damaged or half copied: {name} isn't as it was written.",
        "Copy or export it again.",
    )


def write_bundle(
    source: Source, target: Path, *, encoders: bool, finish: Callable[[Source], object]
) -> About:
    """Write a run's bundle, whole or not at all. `finish` may add to it before it appears."""
    _require_free(target)
    about = source.about.model_copy(update={"exported": datetime.now(UTC)})
    with beside(target) as scratch:
        (draft := scratch / "bundle").mkdir()
        if source.dataset:
            _write_event_model(source, source.dataset, draft, encoders)
        else:
            _copy_standalone(Run(source.folder), draft)
        kept = {"name", "model", "dataset", "seed", "refit", "versions", "result"}
        # Other models have their settings in a record of their own, without the encoder's path.
        kept |= {"settings"} if source.dataset else set()
        run = source.record.model_dump(mode="json", include=kept)
        files = (path for path in draft.rglob("*") if path.is_file() and path.name != JOURNAL)
        sizes = {path.relative_to(draft).as_posix(): path.stat().st_size for path in sorted(files)}
        write_record(
            draft / RECORD, {"about": about.model_dump(mode="json"), "run": run, "sizes": sizes}
        )
        finish(Source.of_bundle(draft))
        try:
            publish(draft, target)
        except OSError:
            # Another export may have taken the place in the meantime.
            _require_free(target)
            raise
    return about


def _require_free(target: Path) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise EyecatchError(
            f"{target} is there already, and a server may be reading it.",
            "Export to a new folder. A server can swap to it without a pause.",
        )


def _write_event_model(source: Source, dataset: Dataset, folder: Path, encoders: bool) -> None:
    weights = _write_weights(Run(source.folder), folder)
    write_snapshot(dataset, folder / DATA)
    for modality in dataset.summary.media if encoders else ():
        seen = f"outputs.{modality.name}" in weights
        if seen and not dataset.spec.encoders.is_vectors(modality):
            (place := folder / ENCODERS / modality.name).mkdir(parents=True)
            if save := source.encoder(modality).save:
                save(place)
    if (source.folder / JOURNAL).exists():
        with Journal(folder) as journal:
            journal.take_from(source.folder)


def _copy_standalone(run: Run, folder: Path) -> None:
    _write_weights(run, folder)
    for path in run.shards(run.weights):
        if path.suffix != run.weights.suffix:
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, folder / path.name)


def _write_weights(run: Run, folder: Path) -> list[str]:
    """Join the shards into one file, without the optimiser's state. Return the tensors' names."""
    weights, _ = load_shards(run.weights, Exchange())
    kept = {name: each for name, each in weights.items() if not name.startswith("squares.")}
    save_shards(Run(folder).weights, Holdings(kept, {}), Exchange())
    return list(kept)


def _chosen_encoder(dataset: Dataset | None, home: Workspace, modality: Modality) -> EncoderChoice:
    assert dataset
    with MediaStore(home.images) as store:
        wanted = dataset.summary.media[modality].encoder
        return require_encoder(modality, dataset.spec.encoders, store, wanted)


def _bundled_encoder(dataset: Dataset | None, folder: Path, modality: Modality) -> EncoderChoice:
    assert dataset
    place, settings = folder / ENCODERS / modality.name, dataset.spec.encoders
    if not place.is_dir() and settings.of(modality) != modality.built_in:
        raise EyecatchError(
            f"the bundle has no {modality.name} encoder, so it can't take a new {modality.noun}.",
            "Export it again, without --no-encoders.",
        )
    return saved_encoder(modality, settings, place)
