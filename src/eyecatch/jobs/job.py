"""What the queue stores: jobs, and the worker that starts them."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from eyecatch.settings import Settings

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}

JobState = Literal["queued", "running", "done", "failed", "cancelled"]
Stop = Literal["cancel", "preempt", "time limit", "shutdown"]


def now() -> datetime:
    return datetime.now(UTC)


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    part = r"(\d+(?:\.\d+)?) *([smhd]|$) *"
    if not re.fullmatch(f"(?:{part})+", text := value.strip().lower()):
        raise ValueError(f'"{value}" is no length of time.\nWrite it as in 90s, 45m, 1h30m or 2d.')
    return sum(float(number) * SECONDS[unit or "s"] for number, unit in re.findall(part, text))


Duration = Annotated[float, BeforeValidator(_seconds)]


class JobOptions(Settings):
    """How a job is scheduled."""

    priority: int = Field(0, ge=-1_000_000, le=1_000_000)
    """A higher one runs first."""
    retries: int = Field(0, ge=0, le=1000)
    """How often to start it again after a failure."""
    gpus: int = Field(0, ge=0, le=1024)
    """GPUs to reserve. It sees no others."""
    preemptible: bool = False
    """Whether it may be stopped for a higher priority, and started again later."""
    time_limit: Duration | None = Field(None, gt=0)
    """The seconds after which an attempt is stopped, and has failed."""
    grace: Duration = Field(10, ge=0)
    """The seconds between SIGTERM and SIGKILL."""
    after: tuple[int, ...] = ()
    """The jobs that must be done first."""
    patterns: tuple[str, ...] = ()
    """Regular expressions with named groups, for metrics that aren't found in its output."""


class Identity(NamedTuple):
    """One process, which a later one with the same pid isn't mistaken for."""

    pid: int
    start: float
    boot: str


class Job(JobOptions):
    """A command, and how far it has got. Its environment is stored apart, as it holds secrets."""

    id: int
    name: str
    state: JobState = "queued"
    reason: str | None = None
    """Why it failed or was cancelled, or why its last attempt ended."""
    waiting: str | None = None
    """Why it is still queued."""
    attempts: int = 0
    """How often its command has been started."""
    failures: int = 0
    """The attempts that count against `retries`."""
    exit_status: int | None = None
    """Of the last attempt, and negative for a signal."""
    command: tuple[str, ...]
    folder: str
    dataset: str | None = None
    group: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    """What its run begins with."""
    run: str | None = None
    tracked: bool = True
    """Whether it has a run. The preparation of a dataset has none."""
    resumes: bool = False
    """Whether its run was there before it."""
    submitted: datetime = Field(default_factory=now)
    started: datetime | None = None
    ended: datetime | None = None
    not_before: datetime | None = None
    """When its back-off is over."""
    awaited: tuple[int, ...] = ()
    """Those of `after` that aren't done yet."""
    devices: tuple[str, ...] = ()
    """The GPUs of its last attempt."""
    stop: Stop | None = None
    """What its runner has been asked to do."""
    runner: Identity | None = None
    process: Identity | None = None
    """Its command."""

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")

    @property
    def title(self) -> str:
        return f"job {self.id} ({self.name})"

    def changed(self, **changes: Any) -> "Job":
        return self.model_copy(update=changes)


class Worker(BaseModel):
    """A scheduler, and what it has to give."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    process: Identity
    slots: int
    gpus: tuple[str, ...] = ()
    hides_gpus: bool = False
    """Whether there are GPUs to keep from the jobs that didn't reserve them."""
    threads: int | None = None
    """Each job's share of the cores, when there are several slots."""
