"""Progress bars and notices, on stderr so that stdout holds results alone.

In a job, the bars also report to a file, for whoever watches the queue.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from eyecatch.formatting import printable

REPORT = "EYECATCH_PROGRESS"
REPORT_SECONDS = 0.5

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)


class Bar:
    """A progress bar on display."""

    def __init__(self, display: Progress, description: str, total: int | None, bound: bool) -> None:
        self.display, self.bound = display, bound
        display.add_task(description, total=total)
        [self.task] = display.tasks
        self._first: tuple[float, float] | None = None

    def advance(self, amount: int = 1) -> None:
        self.display.advance(self.task.id, amount)
        # The first advance may be over work that was done before a resume.
        self._first = self._first or (time.monotonic(), self.task.completed)
        _reporter.report()

    def describe(self, description: str) -> None:
        self.display.update(self.task.id, description=description)
        _reporter.report(at_once=not self.task.total)

    def seconds_left(self) -> float | None:
        if not (self._first and self.task.remaining and self.task.completed > self._first[1]):
            return None
        since, done = self._first
        return (time.monotonic() - since) / (self.task.completed - done) * self.task.remaining


@dataclass
class _Reporter:
    """The innermost bar says what is being done, and the outermost with a total how far it is."""

    bars: list[Bar]
    due: float = 0

    def report(self, *, at_once: bool = False) -> None:
        if not at_once and time.monotonic() < self.due:
            return
        self.due = time.monotonic() + REPORT_SECONDS
        if REPORT not in os.environ or stderr.quiet:
            return
        path, bars = Path(os.environ[REPORT]), self.bars.copy()
        # Work must not fail for want of a report.
        with suppress(OSError):
            if not bars:
                path.unlink()
                return
            whole = next((bar for bar in bars if bar.task.total), None)
            report = {
                "stage": bars[-1].task.description,
                "share": whole and whole.task.percentage / 100,
                "seconds_left": whole and whole.seconds_left(),
                "may_end_early": bool(whole and whole.bound),
            }
            (draft := path.with_suffix(f".{os.getpid()}")).write_text(json.dumps(report))
            draft.replace(path)


_reporter = _Reporter([])


@contextmanager
def progress_bar(
    description: str, total: int | None = None, *, bound: bool = False
) -> Iterator[Bar]:
    """Show a bar on a terminal while the block runs. With no `total`, it only pulses.

    One whose total is only a `bound` is reported, and leaves the terminal to the bars within it.
    """
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=bound or not stderr.is_terminal,
    ) as display:
        _reporter.bars.append(bar := Bar(display, description, total, bound))
        _reporter.report(at_once=not total or len(_reporter.bars) == 1)
        try:
            yield bar
        finally:
            _reporter.bars.remove(bar)
            _reporter.report(at_once=not _reporter.bars)


def print_error(message: str) -> None:
    """Tell the user why a command ends."""
    stderr.show_cursor()
    lines = "\n       ".join(map(printable, message.split("\n")))
    print("error:", lines, file=sys.stderr, flush=True)


def notify(message: str) -> None:
    """Tell the user something that isn't a result."""
    stderr.print(message, soft_wrap=True)
