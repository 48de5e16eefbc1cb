"""The queue's SQLite file, and each job's folder beside it."""

import errno
import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from eyecatch.errors import EyecatchError
from eyecatch.jobs.job import Job, JobState, Worker
from eyecatch.jobs.locks import is_held
from eyecatch.workspace import Workspace, replacing

FORMAT = 1
BUSY_SECONDS = 60
SCHEMA = f"""
PRAGMA user_version = {FORMAT};
-- The columns before `record` repeat what is searched for. No id is ever used twice.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT, priority INTEGER, gpus INTEGER, ready_at REAL, record TEXT
);
CREATE INDEX by_state ON jobs (state);
CREATE INDEX in_turn ON jobs (priority DESC, id, gpus, ready_at) WHERE ready_at IS NOT NULL;
CREATE TABLE environments (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, record TEXT);
CREATE TABLE dependencies (
    needed INTEGER, job INTEGER REFERENCES jobs ON DELETE CASCADE, PRIMARY KEY (needed, job)
);
CREATE INDEX by_dependant ON dependencies (job);
CREATE TABLE worker (id INTEGER PRIMARY KEY CHECK (id = 1), record TEXT);
PRAGMA journal_mode = WAL;
"""


@dataclass(frozen=True)
class Store:
    """Reads and writes jobs. `transitions` has the rules by which they change."""

    home: Workspace
    connection: sqlite3.Connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Be the only writer, and store all or nothing. One inside another is part of it."""
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute("BEGIN IMMEDIATE")
        with self.connection:
            yield

    def version(self) -> int:
        """Return a number that changes when another connection has written."""
        return int(self.connection.execute("PRAGMA data_version").fetchone()[0])

    def next_id(self) -> int:
        last = self.connection.execute("SELECT max(seq) FROM sqlite_sequence").fetchone()[0]
        return int(last or 0) + 1

    def find(self, id: int) -> Job | None:
        return next(iter(self._select("WHERE id = ?", id)), None) if 0 < id < 2**63 else None

    def job(self, id: int) -> Job:
        if not (job := self.find(id)):
            raise EyecatchError(
                f"there is no job {id} in {self.home.root}.", 'See "eyecatch jobs list".'
            )
        return job

    def jobs(self, *states: JobState) -> list[Job]:
        """Return all jobs, or those in some states, oldest first."""
        chosen = f"WHERE state IN ({', '.join('?' * len(states))})" if states else ""
        return self._select(f"{chosen} ORDER BY id", *states)

    def unfinished_ids(self) -> set[int]:
        rows = self.connection.execute("SELECT id FROM jobs WHERE state IN ('queued', 'running')")
        return {id for (id,) in rows}

    def in_turn(self, count: int, most_gpus: int) -> list[Job]:
        """Return the first jobs that wait for nothing but room."""
        clause = "WHERE ready_at <= ? AND gpus <= ? ORDER BY priority DESC, id LIMIT ?"
        return self._select(clause, time.time(), most_gpus, count)

    def dependants(self, job: Job) -> list[Job]:
        return self._select("WHERE id IN (SELECT job FROM dependencies WHERE needed = ?)", job.id)

    def add(self, job: Job, environment: Mapping[str, str]) -> Job:
        self.save(job)
        self.connection.execute(
            "INSERT INTO environments VALUES (?, ?)", (job.id, json.dumps(dict(environment)))
        )
        self.connection.executemany(
            "INSERT INTO dependencies VALUES (?, ?)", [(needed, job.id) for needed in job.awaited]
        )
        return job

    def save(self, job: Job) -> Job:
        ready_at = None
        if job.state == "queued" and not job.awaited:
            ready_at = job.not_before.timestamp() if job.not_before else 0
        self.connection.execute(
            "INSERT INTO jobs VALUES (:id, :state, :priority, :gpus, :ready_at, :record) "
            "ON CONFLICT (id) DO UPDATE SET "
            "state = :state, priority = :priority, ready_at = :ready_at, record = :record",
            dict(job) | {"ready_at": ready_at, "record": job.model_dump_json()},
        )
        if job.state == "done":
            # It can't be started again, so its secrets are of no more use.
            self.connection.execute("DELETE FROM environments WHERE job = ?", (job.id,))
        return job

    def delete(self, jobs: Sequence[Job]) -> None:
        self.connection.executemany("DELETE FROM jobs WHERE id = ?", [(job.id,) for job in jobs])

    def environment(self, job: Job) -> dict[str, str]:
        row = self.connection.execute("SELECT record FROM environments WHERE job = ?", (job.id,))
        return dict(json.loads(row.fetchone()[0]))

    def worker(self) -> Worker | None:
        """Return the worker, if one is running."""
        row = self.connection.execute("SELECT record FROM worker").fetchone()
        return Worker.model_validate_json(row[0]) if row and is_held(self.worker_lock) else None

    def set_worker(self, worker: Worker) -> None:
        self.connection.execute("REPLACE INTO worker VALUES (1, ?)", (worker.model_dump_json(),))

    @property
    def worker_lock(self) -> Path:
        return _root(self.home) / "worker.lock"

    def folder(self, job: Job) -> Path:
        return _root(self.home) / str(job.id)

    def log(self, job: Job) -> Path:
        return self.folder(job) / "output.log"

    def report(self, job: Job) -> Path:
        """Where the last attempt's progress bars say how far they are."""
        return self.folder(job) / f"attempt-{job.attempts}.json"

    def runner_lock(self, job: Job) -> Path:
        """Held by the last attempt's runner, from before its claim until the curves are stored."""
        return self.folder(job) / f"attempt-{job.attempts}.lock"

    def _select(self, clause: str, *values: object) -> list[Job]:
        rows = self.connection.execute(f"SELECT record FROM jobs {clause}", values).fetchall()
        return [Job.model_validate_json(record) for (record,) in rows]


@contextmanager
def open_store(home: Workspace, *, create: bool = False) -> Iterator[Store]:
    """Open a workspace's queue. Without `create`, one that isn't there is taken as empty."""
    path = _root(home) / "queue.sqlite"
    try:
        if create and not path.exists():
            _create(path)
        place = path if (stored := path.exists()) else ":memory:"
        with closing(sqlite3.connect(place, BUSY_SECONDS, isolation_level=None)) as connection:
            if not stored:
                connection.executescript(SCHEMA)
            if (number := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise EyecatchError(
                    f"{path} is in format {number}, and this Eyecatch reads up to {FORMAT}.",
                    "Upgrade Eyecatch to open it.",
                )
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            yield Store(home, connection)
    except sqlite3.DatabaseError as error:
        raise OSError(errno.EIO, str(error), str(path)) from error


def _root(home: Workspace) -> Path:
    return home.root / "jobs"


def _create(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with replacing(path) as draft:
                # SQLite gives its journal the same permissions.
                draft.touch(mode=0o600)
                with closing(sqlite3.connect(draft)) as connection:
                    connection.executescript(SCHEMA)
