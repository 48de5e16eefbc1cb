"""A job's curves, gathered while it runs from what it prints and from its event files."""

import codecs
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from eyecatch.tracking.events import EventFinder
from eyecatch.tracking.logs import LogReader
from eyecatch.tracking.runs import Run

if TYPE_CHECKING:
    from eyecatch.tracking.events.reading import EventReader

CHUNK = 1 << 16
POLL_SECONDS = 0.1


class Harvest:
    """Follows one attempt of a job, whose output is in `log` from `offset` on.

    Event files are looked for under `folders`. They count if they were made after the Unix time
    `since`, by one of the processes that `pids` returns.
    """

    def __init__(
        self,
        run: Run,
        log: Path,
        offset: int,
        *,
        folders: list[Path],
        since: float,
        patterns: list[str],
        pids: Callable[[], set[int]],
    ) -> None:
        self._run, self._log, self._offset = run, log, offset
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._output = LogReader(run.origin("output"), patterns, live=True)
        self._finder = EventFinder(run, folders, since, pids)
        self._events: EventReader | None = None

    def poll(self) -> None:
        """Store what is new. A backlog is left for later calls, so that each is short."""
        if self._wanted():
            self._follow(self._finder.poll())
            deadline = time.monotonic() + POLL_SECONDS
            while self._read() and time.monotonic() < deadline:
                pass

    def finish(self) -> None:
        """Store all that is left, and remark on what couldn't be read."""
        if not self._wanted():
            return
        self._follow(self._finder.finish())
        self._follow(guessed := self._finder.unclaimed())
        while self._read():
            pass
        self._output.finish()
        remarks = [f"{path} was taken for this job's, as no other run has it." for path in guessed]
        remarks += self._output.remarks() + (self._events.remarks() if self._events else [])
        if not self._run.curves.metrics():
            remarks.append(f"No curves were found in the output.\n{self._output.advice()}")
        # Written though they may be the same, as a reader's sign that the curves are complete.
        self._run.update(remarks=remarks)

    def _wanted(self) -> bool:
        """Built-in training records its own curves. It may take the run at any time."""
        return not self._run.record().model

    def _follow(self, paths: list[Path]) -> None:
        if paths:
            from eyecatch.tracking.events.reading import EventReader

            self._events = self._events or EventReader(self._run.origin("events"))
            self._events.follow(paths)

    def _read(self) -> bool:
        """Read a little of each source, and return whether there was anything."""
        chunk = b""
        if self._log.exists():
            with self._log.open("rb") as file:
                file.seek(self._offset)
                chunk = file.read(CHUNK)
        self._offset += len(chunk)
        self._output.feed(self._decoder.decode(chunk))
        return bool(self._events and self._events.read()) or bool(chunk)
