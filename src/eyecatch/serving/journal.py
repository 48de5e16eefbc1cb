"""The items and events that were added to a bundle: one SQLite file in its folder.

Every entry has an id of its own, so journals can be merged any number of times.
"""

import json
import sqlite3
import time
import uuid
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import RLock
from typing import Any, Self

from eyecatch.errors import EyecatchError
from eyecatch.scoring.recent import Event
from eyecatch.workspace import FORMAT

JOURNAL = "added.sqlite"
TABLES = {
    "items": "entry TEXT PRIMARY KEY, added INT, after INT, id TEXT, attributes TEXT, "
    "replaced TEXT",
    "contents": "entry TEXT, modality TEXT, content BLOB, PRIMARY KEY (entry, modality)",
    "features": "entry TEXT, modality TEXT, encoder TEXT, raw BLOB, "
    "PRIMARY KEY (entry, modality, encoder)",
    "events": "entry TEXT PRIMARY KEY, added INT, after INT, "
    "user TEXT, item TEXT, clicked INT, rating REAL",
}


def new_entry() -> str:
    """Return an id that no other journal has. Those of one time lie together in an index."""
    return f"{time.time_ns():016x}{uuid.uuid4().hex[:12]}"


@dataclass
class Item:
    """A new item, or new facts about one."""

    id: str
    attributes: Mapping[str, object] = field(default_factory=dict)
    contents: dict[str, bytes] = field(default_factory=dict)
    """By modality: a photo's or a clip's file, or a text in UTF-8."""
    features: dict[tuple[str, str], bytes] = field(default_factory=dict)
    """Raw features in float32, by modality and encoder. A ready vector's encoder is blank."""
    after: int = 0
    """The end of the dataset that it was added to. A later one may have it already."""
    replaced: Mapping[str, object] = field(default_factory=dict)
    """What that dataset had in place of each attribute and each content."""
    entry: str = field(default_factory=new_entry)

    @property
    def modalities(self) -> set[str]:
        return {*self.contents, *(name for name, _ in self.features)}

    def without(self, modalities: Container[str]) -> "Item":
        contents = {name: each for name, each in self.contents.items() if name not in modalities}
        features = {key: each for key, each in self.features.items() if key[0] not in modalities}
        return replace(self, contents=contents, features=features)


class Journal:
    """Any thread may use it. Its file is made by the first write."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self._db: sqlite3.Connection | None = None
        self._writing, self._lock = False, RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._db:
                # Left in WAL mode, the file couldn't be read from a read-only disk.
                with suppress(sqlite3.OperationalError):
                    self._db.execute("PRAGMA busy_timeout = 0")
                    self._db.execute("PRAGMA journal_mode = DELETE" if self._writing else "")
                self._db.close()
            self._db, self._writing = None, False

    def add_items(self, items: Iterable[Item]) -> None:
        """Store items, or the features that stored ones have gained."""
        with self._transaction() as db:
            for item in items:
                facts = item.entry, time.time_ns(), item.after, item.id
                texts = json.dumps(item.attributes), json.dumps(item.replaced)
                db.execute("INSERT OR IGNORE INTO items VALUES (?, ?, ?, ?, ?, ?)", facts + texts)
                contents = [(item.entry, *each) for each in item.contents.items()]
                db.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)", contents)
                features = [(item.entry, *key, raw) for key, raw in item.features.items()]
                db.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?, ?)", features)

    def add_events(self, events: Mapping[str, Event], after: int) -> None:
        """Store events by their entries' ids. `after` is the end of the dataset being served."""
        now = time.time_ns()
        rows = [(entry, now + n, after, *event) for n, (entry, event) in enumerate(events.items())]
        with self._transaction() as db:
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def take_from(self, folder: Path) -> None:
        """Gain all that another folder's journal has."""
        if not (other := folder / JOURNAL).exists() or other == self.path:
            return
        with Journal(folder) as checked:
            checked.last_event()
        with self._transaction() as db:
            db.execute("ATTACH ? AS other", [str(other)])
            try:
                with db:
                    for table in TABLES:
                        db.execute(
                            f"INSERT OR IGNORE INTO main.{table} SELECT * FROM other.{table}"
                        )
            finally:
                db.execute("DETACH other")

    def items(self) -> list[Item]:
        """Return the items, oldest first. Their contents are blank until `content` reads them."""
        query = "SELECT entry, after, id, attributes, replaced FROM items ORDER BY added"
        with self._lock:
            items = {
                entry: Item(id, json.loads(given), {}, {}, after, json.loads(replaced), entry)
                for entry, after, id, given, replaced in self._read(query)
            }
            for entry, modality in self._read("SELECT entry, modality FROM contents"):
                items[entry].contents[modality] = b""
            for entry, modality, encoder, raw in self._read("SELECT * FROM features"):
                items[entry].features[modality, encoder] = raw
        return list(items.values())

    def content(self, item: Item, modality: str) -> bytes:
        query = "SELECT content FROM contents WHERE entry = ? AND modality = ?"
        [(content,)] = self._read(query, item.entry, modality)
        return bytes(content)

    def last_event(self) -> int:
        """Return a mark that all events stored so far are within, and no later ones."""
        return sum(mark or 0 for (mark,) in self._read("SELECT max(rowid) FROM events"))

    def events(self, since: int = 0, until: int = 2**63 - 1) -> Iterator[tuple[Event, int]]:
        """Yield the events between two marks, oldest first, each with its `after`."""
        query = (
            "SELECT user, item, clicked, rating, after FROM events WHERE rowid > ? AND rowid <= ?"
        )
        for user, item, clicked, rating, after in self._read(
            f"{query} ORDER BY added", since, until
        ):
            yield Event(user, item, bool(clicked), rating), after

    def _read(self, query: str, *values: object) -> Iterator[Any]:
        if self.path.exists():
            with self._lock, self._explaining():
                yield from self._connect().execute(query, values)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explaining():
            db = self._connect()
            if not self._writing:
                db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                tables = (f"CREATE TABLE IF NOT EXISTS {k} ({v});" for k, v in TABLES.items())
                db.executescript(f"BEGIN; {''.join(tables)} PRAGMA user_version = {FORMAT}; COMMIT")
                self._writing = True
            with db:
                yield db

    def _connect(self) -> sqlite3.Connection:
        if not self._db:
            db = sqlite3.connect(self.path, timeout=30, check_same_thread=False)
            if (number := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise EyecatchError(
                    f"{self.path} is in format {number}, but this Eyecatch reads up to {FORMAT}.",
                    "Upgrade Eyecatch to open it.",
                )
            self._db = db
        return self._db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise OSError(f"{self.path}: {error}") from error
