"""All the runs of a workspace, read again only where they have changed."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

from eyecatch.api.comparing import results_of
from eyecatch.errors import EyecatchError
from eyecatch.tracking import Run, RunRecord
from eyecatch.tracking.runs import RECORD, all_runs
from eyecatch.web.workbench.caching import stamp
from eyecatch.workspace import Workspace

COLOURS = 8


@dataclass(frozen=True)
class Entry:
    run: Run
    record: RunRecord
    results: dict[str, float]
    stamp: object

    @cached_property
    def metrics(self) -> list[str]:
        """Its curves."""
        with suppress(OSError):
            return self.run.curves.metrics()
        return []


class RunIndex:
    """Any thread may ask."""

    def __init__(self, home: Workspace) -> None:
        self.home = home
        self.unreadable: dict[str, str] = {}
        """By folder, why a run is left out."""
        self._entries: dict[str, Entry] = {}
        self._colours: dict[object, int] = {}
        self._lock = Lock()

    def entries(self) -> list[Entry]:
        """Return every run as it is now, oldest first."""
        with self._lock:
            found, unreadable = {}, {}
            for run in all_runs(self.home):
                try:
                    found[run.folder.name] = self._entry(run)
                except FileNotFoundError:
                    continue
                except (OSError, ValueError, KeyError, EyecatchError) as error:
                    unreadable[run.folder.name] = str(error).partition("\n")[0]
            self._entries, self.unreadable = found, unreadable
            entries = sorted(found.values(), key=lambda entry: entry.record.created)
            for entry in entries:
                self._colours.setdefault(entry.record.created, len(self._colours) % COLOURS)
        return entries

    def colour(self, record: RunRecord) -> int:
        """Runs take the palette's colours in turn, and keep them through renames and removals."""
        if record.created not in self._colours:
            self.entries()
        return self._colours.get(record.created, 0)

    def _entry(self, run: Run) -> Entry:
        known, now = self._entries.get(run.folder.name), stamp(run.folder / RECORD)
        # A running run's curves grow, and it may die, while its record stays as it is.
        if known and known.stamp == now and known.record.state != "running":
            return known
        return Entry(run, record := run.record(), results_of(run, record), now)
