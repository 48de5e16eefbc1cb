"""A run: a folder with its record, its curves and its weights."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args
from urllib.parse import unquote

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field

from eyecatch.errors import EyecatchError, suggest
from eyecatch.tracking.confusions import Confusion
from eyecatch.tracking.curves import Curves
from eyecatch.tracking.embeddings import Embeddings
from eyecatch.tracking.graphs import Graph
from eyecatch.tracking.histograms import Histograms
from eyecatch.tracking.series import Series
from eyecatch.workspace import Workspace, folder_name, publish, read_record, write_record

RECORD, CONFUSION = "run.json", "confusion.json"
CLAIM, ATTENDANCE = "lock", "job.lock"
LOCK_SECONDS = 1.0

SeriesT = TypeVar("SeriesT", bound=Series)
State = Literal["running", "done", "interrupted", "failed", "cancelled", "died"]
Origin = Literal["logged", "events", "output"]
"""Where curves come from: a `Recorder`, TensorBoard's event files, or printed text."""


class RunRecord(BaseModel):
    """What a run was asked to do, and how that went."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    name: str
    model: str | None = None
    """Only built-in training has one."""
    dataset: str | None = None
    """The pinned version, such as `shop@3`."""
    seed: int | None = None
    settings: dict[str, Any] = {}
    group: str | None = None
    """The sweep that it is part of."""
    job: int | None = None
    """The job that it was made for, or by."""
    offspring: list[str] = []
    """Of a job's own run: the other runs that its command made."""
    notes: str = ""
    remarks: list[str] = []
    """What reading its output or its event files had to say, such as that nothing was parsed."""
    versions: dict[str, str] = {}
    """Of Python and the libraries."""
    warm_start: str | None = None
    """The run whose weights this one began with."""
    first_row: int = 0
    """It trains on the training split from this row on: what that run hadn't seen."""
    refit: bool = False
    """Whether it took that run through the held-out rows. Its metrics are then that run's."""
    pruned: bool = False
    """Whether its checkpoint, and perhaps its weights, have been pruned."""
    local_ranks: int = 1
    """The ranks that it last trained on, or 1 if `torchrun` started them. A resume's default."""
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    state: State = "running"
    error: str | None = None
    resumed_at: list[int] = []
    """The step that each resume went on from."""
    result: dict[str, Any] = {}
    """The best validation so far; once done, also the test metrics and the speed."""

    @property
    def dataset_name(self) -> str | None:
        return self.dataset and self.dataset.partition("@")[0]

    def built_in(self) -> tuple[str, str, int]:
        """Return the model, dataset and seed of built-in training, and refuse any other run."""
        if self.model is None or self.dataset is None or self.seed is None:
            raise EyecatchError(
                f'the run "{self.name}" holds no model: it is of a script, a job or an import.',
                'Use a run that "eyecatch train" made.',
            )
        return self.model, self.dataset, self.seed


@dataclass(frozen=True)
class Run:
    """One run's folder."""

    folder: Path

    @property
    def curves(self) -> Curves:
        """Those of the surest origin that has any, so that a value never shows twice."""
        return self._surest(Curves)

    @property
    def histograms(self) -> Histograms:
        return self._surest(Histograms)

    @property
    def embeddings(self) -> Embeddings:
        return Embeddings(self.folder / "embeddings")

    def graph(self) -> Graph | None:
        path = self.folder / "graph.json"
        return Graph.model_validate(read_record(path)) if path.exists() else None

    def confusion(self) -> Confusion | None:
        """Return where a finished classifier went wrong on its test split."""
        path = self.folder / CONFUSION
        return Confusion.model_validate(read_record(path)) if path.exists() else None

    def save_confusion(self, confusion: Confusion) -> None:
        write_record(self.folder / CONFUSION, confusion.model_dump())

    def origin(self, origin: Origin) -> Path:
        """Return the folder of one origin's curves and histograms. Each has its own writer."""
        return self.folder / origin

    def scores(self, split: str) -> Path:
        """Where a finished built-in run keeps the score of each row of `valid` or `test`."""
        return self.folder / f"{split}-scores.npy"

    @property
    def weights(self) -> Path:
        """The best weights so far: rank 0's shard, which names the others beside it."""
        return self.folder / "model.safetensors"

    @property
    def checkpoint(self) -> Path:
        """The latest state of an unfinished run."""
        return self.folder / "checkpoint.safetensors"

    def drop(self, saved: Path) -> None:
        """Remove `weights` or `checkpoint`, with all its shards and what else is named as it is."""
        for path in [saved, *self.shards(saved)]:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def shards(self, saved: Path) -> list[Path]:
        return list(self.folder.glob(f"{saved.stem}.*"))

    def record(self) -> RunRecord:
        """Read the record. A run that is `running` with no process behind it has `died`."""
        record = self._stored()
        if record.state == "running":
            with suppress(BlockingIOError), self._probe(CLAIM), self._probe(ATTENDANCE):
                return self._unattended()
        return record

    def trained(self) -> RunRecord:
        """Read the record of a run that must have weights."""
        record = self.record()
        if self.weights.exists():
            return record
        record.built_in()
        if record.pruned:
            raise EyecatchError(f'the run "{record.name}" has been pruned.', "Use a newer run.")
        raise EyecatchError(
            f'the run "{record.name}" has no weights, because it was never validated.',
            'Let it train for longer. "eyecatch resume" goes on with a run that stopped.',
        )

    def update(self, **changes: Any) -> None:
        with self._editing():
            self._store(changes)

    def add_offspring(self, name: str) -> None:
        with self._editing():
            self._store({"offspring": [*self._stored().offspring, name]})

    def add_note(self, text: str) -> None:
        with self._editing():
            self._store({"notes": f"{self._stored().notes}\n\n{text}".strip()})

    @contextmanager
    def claimed(self) -> Iterator[RunRecord]:
        """Be the only process that trains this run, or logs to it. A kill releases the claim."""
        with self._hold(CLAIM):
            # Hidden files are writes that a kill cut short.
            with self._editing():
                for leftover in self.folder.glob(".*.partial"):
                    leftover.unlink()
            yield self._unattended()

    def attended(self) -> AbstractContextManager[object]:
        """Stand for the job whose run this is, while it runs. The job's command may claim it."""
        return self._hold(ATTENDANCE)

    def _hold(self, lock: str) -> AbstractContextManager[object]:
        try:
            return FileLock(self.folder / lock, thread_local=False).acquire(timeout=LOCK_SECONDS)
        except Timeout:
            raise EyecatchError(
                f'the run "{self._stored().name}" is still training.',
                "Wait for it, cancel its job, or stop it with Ctrl-C where it runs.",
            ) from None

    @contextmanager
    def _probe(self, lock: str) -> Iterator[None]:
        """Raise `BlockingIOError` if a lock is held. Shared, so readers don't fool each other."""
        descriptor = os.open(self.folder / lock, os.O_RDONLY | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            yield
        finally:
            os.close(descriptor)

    def _editing(self) -> AbstractContextManager[object]:
        return FileLock(self.folder / "record.lock")

    def _store(self, changes: dict[str, Any]) -> None:
        record = self._stored().model_copy(update=changes)
        write_record(self.folder / RECORD, record.model_dump(mode="json"))

    def _surest(self, kind: type[SeriesT]) -> SeriesT:
        origins = [kind(self.origin(origin)) for origin in get_args(Origin)]
        return next(
            (each for each in origins if any(each.folder.glob(f"*{kind.suffix}"))), origins[0]
        )

    def _unattended(self) -> RunRecord:
        record = self._stored()
        return record.model_copy(update={"state": "died"}) if record.state == "running" else record

    def _stored(self) -> RunRecord:
        # The folder has the say on the name, so that renaming is one step.
        name = unquote(self.folder.name)
        try:
            return RunRecord.model_validate(read_record(self.folder / RECORD) | {"name": name})
        except (ValueError, KeyError, TypeError):
            raise EyecatchError(
                f"{self.folder / RECORD} is damaged.", "Restore it, or delete the run's folder."
            ) from None


def create_run(record: RunRecord, workspace: Workspace, *, numbered: bool = False) -> Run:
    """Start a run's folder. If `numbered`, its name gets the first number that is free."""
    names = (f"{record.name}-{number}" for number in count(1)) if numbered else [record.name]
    with workspace.scratch() as scratch:
        (draft := scratch / "run").mkdir()
        for name in names:
            if (folder := workspace.runs / folder_name(name)).exists():
                continue
            write_record(draft / RECORD, record.model_dump(mode="json") | {"name": name})
            try:
                publish(draft, folder)
            except OSError:
                # Another process may have taken the name in the meantime.
                if not folder.exists():
                    raise
            else:
                return Run(folder)
    raise name_taken(record.name)


def name_taken(name: str) -> EyecatchError:
    return EyecatchError(
        f'there is already a run "{name}".',
        "Choose another name, or resume or remove that run.",
        key="name",
    )


def find_run(name: str, workspace: Workspace) -> Run | None:
    folder = workspace.runs / folder_name(name)
    return Run(folder) if (folder / RECORD).exists() else None


def open_run(name: str, workspace: Workspace) -> Run:
    if not (run := find_run(name, workspace)):
        names = sorted(unquote(each.folder.name) for each in all_runs(workspace))
        raise EyecatchError(
            f'there is no run "{name}" in {workspace.root}.',
            suggest(name, names) or 'Start one with "eyecatch train DATASET --model dicm".',
        )
    return run


def all_runs(workspace: Workspace) -> list[Run]:
    """A folder by any other name, such as a copy that ends in `.bak`, is no run."""
    folders = [folder for folder in workspace.runs.glob("*") if "." not in folder.name]
    return [Run(folder) for folder in folders if (folder / RECORD).exists()]


def list_runs(workspace: Workspace) -> list[RunRecord]:
    """Return every run's record, oldest first."""
    records = (run.record() for run in all_runs(workspace))
    return sorted(records, key=lambda record: record.created)
