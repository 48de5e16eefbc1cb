"""Finding the event files that a job writes, among those of other jobs in the same folders."""

import os
import re
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from eyecatch.tracking.runs import Run
from eyecatch.tracking.series import file_stem

DEEPEST, MOST_FOLDERS, MOST_ENTRIES = 8, 5_000, 5_000
NOT_SEARCHED = {"__pycache__", "node_modules", "site-packages"}
POLL_SECONDS, LAST_SECONDS, REST_SECONDS = 0.02, 0.2, 1.0
CLOCK_SLACK = 0.02
"""File times come from a coarser clock than the job's start does."""

NAME = re.compile(r"tfevents\.(?P<made>\d{1,12})\.(?P<writer>.*)")


def is_event_file(name: str) -> bool:
    return "tfevents" in name and not name.endswith((".profile-empty", ".partial"))


class EventFinder:
    """Searches a little at a time, and hands out each of the job's files once."""

    def __init__(
        self, run: Run, folders: list[Path], since: float, pids: Callable[[], set[int]]
    ) -> None:
        self._run, self._folders, self._since, self._pids = run, folders, since, pids
        self._listings: dict[Path, tuple[float, list[Path]]] = {}
        self._seen: set[Path] = set()
        self._doubtful: list[Path] = []
        self._found = False
        self._search: Iterator[list[Path]] | None = None
        self._next_search = 0.0

    def poll(self) -> list[Path]:
        if self._search is None and time.monotonic() >= self._next_search:
            self._search = self._walk()
        return self._search_for(POLL_SECONDS)

    def finish(self) -> list[Path]:
        """Search once more, from the top."""
        self._search = self._walk()
        return self._search_for(LAST_SECONDS)

    def unclaimed(self) -> list[Path]:
        """For a job with no sure files: those that no other run or process answers for."""
        if self._found or not self._doubtful:
            return []
        import psutil

        in_use, runs = _open_files(psutil.pids()), list(self._run.folder.parent.iterdir())
        return [
            self._claim(path)
            for path in self._doubtful
            if path not in in_use and not any(_claim_of(Run(run), path).exists() for run in runs)
        ]

    def _search_for(self, seconds: float) -> list[Path]:
        if self._search is None:
            return []
        deadline, own = time.monotonic() + seconds, []
        for paths in self._search:
            own += [self._claim(path) for path in paths if self._is_own(path)]
            if time.monotonic() > deadline:
                return own
        self._search, self._next_search = None, time.monotonic() + REST_SECONDS
        return own

    def _walk(self) -> Iterator[list[Path]]:
        """Yield each folder's new event files, nearest first, but what has changed before all."""
        queue = deque((folder, 0) for folder in self._folders)
        visited = {_identity(self._run.folder.parent.parent.stat())}
        while queue and len(visited) < MOST_FOLDERS:
            folder, depth = queue.popleft()
            files: list[Path] = []
            with suppress(OSError, ValueError):
                if _identity(status := folder.stat()) in visited:
                    continue
                visited.add(_identity(status))
                inner, files = self._list(folder, status.st_mtime)
                below = [(each, depth + 1) for each in inner if depth < DEEPEST]
                if depth and status.st_mtime >= self._since - CLOCK_SLACK:
                    queue.extendleft(below)
                else:
                    queue.extend(below)
            yield files

    def _list(self, folder: Path, changed: float) -> tuple[list[Path], list[Path]]:
        listed, inner = self._listings.get(folder, (0.0, []))
        # Some file systems keep times to the second.
        if changed < listed - 2:
            return inner, []
        listed, inner, files = time.time(), [], []
        with os.scandir(folder) as entries:
            for entry in islice(entries, MOST_ENTRIES):
                if entry.name.startswith(".") or entry.name in NOT_SEARCHED:
                    continue
                if entry.is_dir():
                    inner.append(Path(entry))
                elif is_event_file(entry.name) and entry.is_file():
                    files.append(Path(entry).resolve())
        self._listings[folder] = listed, inner
        return inner, files

    def _is_own(self, path: Path) -> bool:
        """Judge by the pid in the file's name, or else by who has it open."""
        import psutil

        if path in self._seen:
            return False
        self._seen.add(path)
        named = NAME.search(path.name)
        try:
            if path.stat().st_mtime < self._since - CLOCK_SLACK:
                return False
        except OSError:
            return False
        if named and int(named["made"]) < int(self._since):
            return False
        here = rf"{re.escape(socket.gethostname())}\.(\d{{1,9}})\.\d"
        if named and (writer := re.match(here, named["writer"])):
            if int(writer[1]) in self._pids():
                return True
            if psutil.pid_exists(int(writer[1])):
                return False
        elif path in _open_files(self._pids()):
            return True
        self._doubtful.append(path)
        return False

    def _claim(self, path: Path) -> Path:
        self._found = True
        _claim_of(self._run, path).parent.mkdir(exist_ok=True)
        _claim_of(self._run, path).touch()
        return path


def _claim_of(run: Run, path: Path) -> Path:
    """The mark by which other jobs can tell whose a file is, once its writer has gone."""
    return run.origin("events") / f"{file_stem(str(path))}.source"


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _open_files(pids: Iterable[int]) -> set[Path]:
    import psutil

    paths: set[Path] = set()
    for pid in pids:
        with suppress(psutil.Error, OSError):
            files = psutil.Process(pid).open_files()
            paths.update(Path(file.path) for file in files if getattr(file, "mode", "w") != "r")
    return paths
