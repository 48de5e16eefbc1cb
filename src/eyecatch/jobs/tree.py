"""A job's command and all its descendants, as their runner sees them."""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from eyecatch.jobs import processes


@dataclass(frozen=True)
class Tree:
    """The runner adopts orphans, so these are all its descendants but the one that is `apart`."""

    command: subprocess.Popen[bytes]
    apart: int | None

    def status(self) -> int | None:
        """Return the command's exit status if it has ended, and clear away dead orphans."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.command.pid and self.command.returncode is None:
                    self.command.returncode = os.waitstatus_to_exitcode(ended[1])
        return self.command.returncode

    def end(self, grace: float) -> None:
        """Ask, wait, and then kill. Each is asked only once its parent has had its chance.

        So a launcher gets to stop its ranks in its own way.
        """
        deadline, told = time.monotonic() + grace, set[int]()
        while (children := self._members(recursive=False)) and time.monotonic() < deadline:
            processes.terminate_groups(children, told)
            time.sleep(processes.POLL_SECONDS)
        processes.kill_all(lambda: self._members(recursive=True))

    def _members(self, *, recursive: bool) -> list[psutil.Process]:
        """A zombie counts until it is cleared away: it may have forked since the last look."""
        self.status()
        found = psutil.Process().children(recursive=recursive)
        return [process for process in found if process.pid != self.apart]
