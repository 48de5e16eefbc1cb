"""A job's curves, gathered while it runs from what it prints."""

from collections.abc import Callable
from pathlib import Path

from eyecatch.tracking.curves import Curves
from eyecatch.tracking.logs import LogReader
from eyecatch.tracking.runs import Run


class Harvest:
    """Follows one attempt of a job."""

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
        self._curves = Curves(run.origin("output"))
        self._reader = LogReader(self._curves)

    def poll(self) -> None:
        if self._run.record().model or not self._log.exists():
            return
        with self._log.open("rb") as file:
            file.seek(self._offset)
            self._reader.feed(file.read().decode(errors="replace"))
            self._offset = file.tell()

    def finish(self) -> None:
        self.poll()
        self._reader.feed("\n")
        self._curves.close()
