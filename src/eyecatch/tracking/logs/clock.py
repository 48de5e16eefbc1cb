"""Turns a log's epochs and counts into one step."""

from dataclasses import dataclass

from eyecatch.tracking.logs.words import Counter

LAST_STEP = 2**62


@dataclass(slots=True)
class _Loop:
    """The latest count of one kind."""

    count: int
    total: int | None
    base: int
    """The steps of all earlier rounds of the loop."""
    epoch: int | None
    runs_on: bool | None = None
    """Whether it counts on through epochs. The first new epoch shows it."""


class Clock:
    """Where a log stands. Once it has counted batches or steps, an epoch doesn't move it."""

    def __init__(self) -> None:
        self.step = 0
        self.axis: Counter | None = None
        """What `step` counts. None until the log has said when."""
        self.epoch: int | None = None
        self._first_epoch = 1
        self._loops: dict[Counter, _Loop] = {}

    def enter(self, epoch: int) -> None:
        if self.epoch is not None and epoch < self.epoch:
            self._loops.clear()
            self.axis = None
        self.epoch, self._first_epoch = epoch, min(epoch, self._first_epoch)
        if self.axis in (None, Counter.EPOCH):
            self.step, self.axis = epoch, Counter.EPOCH

    def count(self, counter: Counter, count: int, total: int | None) -> None:
        if loop := self._loops.get(counter):
            if counter is not Counter.GLOBAL and self._starts_again(loop, counter, count):
                rounds = 1 if loop.epoch is None else max((self.epoch or 0) - loop.epoch, 1)
                loop.base += rounds * max(loop.total or 0, loop.count + (count == 0 and not total))
            loop.count, loop.total, loop.epoch = count, total, self.epoch
        else:
            # A log that begins in a later epoch goes on from where the earlier ones ended.
            earlier = (self.epoch or 0) - self._first_epoch if counter is Counter.BATCH else 0
            loop = _Loop(count, total, max(earlier, 0) * (total or 0), self.epoch)
            self._loops[counter] = loop
        self.step, self.axis = min(loop.base + count, LAST_STEP), counter

    def restarts(self, counter: Counter) -> bool:
        """Whether a count that has been seen is of one epoch, as far as is known."""
        return counter is Counter.BATCH and not self._loops[counter].runs_on

    def total_of(self, counter: Counter) -> int | None:
        return loop.total if (loop := self._loops.get(counter)) else None

    def is_other_loop(self, counter: Counter, count: int, total: int | None) -> bool:
        """Whether an evaluation counts its own batches, and not the steps of training."""
        loop = self._loops.get(counter)
        if total:
            return loop.total != total if loop else counter is Counter.BATCH or bool(self.axis)
        if not loop:
            return counter is Counter.BATCH
        return count < loop.count and (counter is Counter.BATCH or loop.runs_on is False)

    def _starts_again(self, loop: _Loop, counter: Counter, count: int) -> bool:
        if loop.epoch == self.epoch:
            # Ranks that print side by side fall back by a little.
            return counter is Counter.BATCH and count < loop.count and 2 * count <= loop.count + 1
        if loop.runs_on is None:
            late = counter is Counter.BATCH and 2 * loop.count > (loop.total or LAST_STEP)
            loop.runs_on = count > loop.count and not late
        return not loop.runs_on or count < loop.count
