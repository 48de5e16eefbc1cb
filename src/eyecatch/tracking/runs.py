"""A run: a folder with its record, its curves and its weights."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field

from eyecatch.errors import EyecatchError, suggest
from eyecatch.tracking.curves import Curves
from eyecatch.workspace import Workspace, folder_name, publish, read_record, write_record

RECORD = "run.json"
LOCK_SECONDS = 1.0


class RunRecord(BaseModel):
    """What a run was asked to do, and how that went."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    name: str
    model: str
    dataset: str
    """The pinned version, such as `shop@3`."""
    seed: int
    settings: dict[str, Any]
    versions: dict[str, str]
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
    state: Literal["running", "done", "interrupted", "failed", "died"] = "running"
    error: str | None = None
    resumed_at: list[int] = []
    """The step that each resume went on from."""
    result: dict[str, Any] = {}
    """The best validation so far; once done, also the test metrics and the speed."""


@dataclass(frozen=True)
class Run:
    """One run's folder."""

    folder: Path

    @property
    def curves(self) -> Curves:
        return Curves(self.folder / "curves")

    @property
    def weights(self) -> Path:
        """The best weights so far: rank 0's shard, which names the others beside it."""
        return self.folder / "model.safetensors"

    @property
    def checkpoint(self) -> Path:
        """The latest state of an unfinished run."""
        return self.folder / "checkpoint.safetensors"

    def drop(self, saved: Path) -> None:
        """Remove `weights` or `checkpoint`, with all its shards."""
        for path in [saved, *self.shards(saved)]:
            path.unlink(missing_ok=True)

    def shards(self, saved: Path) -> list[Path]:
        return list(self.folder.glob(f"{saved.stem}.*"))

    def record(self) -> RunRecord:
        """Read the record. A run that is `running` with no process behind it has `died`."""
        record = self._stored()
        if record.state == "running":
            with suppress(Timeout), FileLock(self.folder / "lock", timeout=0):
                return self._unattended()
        return record

    def trained(self) -> RunRecord:
        """Read the record of a run that must have weights."""
        record = self.record()
        if self.weights.exists():
            return record
        if record.pruned:
            raise EyecatchError(f'the run "{record.name}" has been pruned.', "Use a newer run.")
        raise EyecatchError(
            f'the run "{record.name}" has no weights, because it was never validated.',
            'Let it train for longer. "eyecatch resume" goes on with a run that stopped.',
        )

    def update(self, **changes: Any) -> None:
        record = self._stored().model_copy(update=changes)
        write_record(self.folder / RECORD, record.model_dump(mode="json"))

    @contextmanager
    def claimed(self) -> Iterator[RunRecord]:
        """Be the only process that changes this run. A kill releases the claim."""
        try:
            held = FileLock(self.folder / "lock").acquire(timeout=LOCK_SECONDS)
        except Timeout:
            raise EyecatchError(
                f'the run "{self._stored().name}" is still training.',
                "Wait for it, or stop it with Ctrl-C where it runs.",
            ) from None
        with held:
            # Hidden files are writes that a kill cut short.
            for leftover in self.folder.glob(".*"):
                leftover.unlink()
            yield self._unattended()

    def _unattended(self) -> RunRecord:
        record = self._stored()
        return record.model_copy(update={"state": "died"}) if record.state == "running" else record

    def _stored(self) -> RunRecord:
        return RunRecord.model_validate(read_record(self.folder / RECORD))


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
    raise EyecatchError(
        f'there is already a run "{record.name}".',
        'Choose another name, or use "eyecatch resume" or "eyecatch runs remove" on it.',
    )


def open_run(name: str, workspace: Workspace) -> Run:
    folder = workspace.runs / folder_name(name)
    if not (folder / RECORD).exists():
        names = [record.name for record in list_runs(workspace)]
        raise EyecatchError(
            f'there is no run "{name}" in {workspace.root}.',
            suggest(name, names) or 'Start one with "eyecatch train DATASET --model dicm".',
        )
    return Run(folder)


def list_runs(workspace: Workspace) -> list[RunRecord]:
    """Return every run's record, oldest first."""
    records = (Run(path.parent).record() for path in workspace.runs.glob(f"*/{RECORD}"))
    return sorted(records, key=lambda record: record.created)
