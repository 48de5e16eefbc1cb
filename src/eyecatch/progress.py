"""Progress bars and notices, on stderr so that stdout holds results alone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)


@dataclass(frozen=True)
class Bar:
    """A progress bar on display."""

    display: Progress
    task: TaskID

    def advance(self, amount: int = 1) -> None:
        self.display.advance(self.task, amount)

    def describe(self, description: str) -> None:
        self.display.update(self.task, description=description)


@contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Bar]:
    """Show a bar on a terminal while the block runs. With no `total`, it only pulses."""
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not stderr.is_terminal,
    ) as display:
        yield Bar(display, display.add_task(description, total=total))


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_error(message: str) -> None:
    """Tell the user why a command ends."""
    stderr.show_cursor()
    lines = "\n       ".join(map(printable, message.split("\n")))
    print("error:", lines, file=sys.stderr, flush=True)


def notify(message: str) -> None:
    """Tell the user something that isn't a result."""
    stderr.print(message, soft_wrap=True)
