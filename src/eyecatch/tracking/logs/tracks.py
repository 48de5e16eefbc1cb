"""Gives each reported value its point, so that steps rise and no value is lost by accident."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from eyecatch.tracking.logs.words import Counter
from eyecatch.tracking.rising import RisingCurves

MOST_METRICS = 2000


class Moment(NamedTuple):
    """When a line reported."""

    step: int
    axis: Counter | None
    stated: bool
    """Whether the step is the line's own."""
    key: Hashable
    """Equal for reports of the same point. None where the line doesn't tell."""
    per_epoch: bool = False
    """Whether the line gives an epoch and no count."""

    @property
    def in_pass(self) -> bool:
        """Whether it is of a loop whose reports are all one point."""
        return not self.stated and self.key is not None


@dataclass(slots=True)
class _Track:
    """One metric in one training."""

    name: str
    first: int
    earlier: int
    """The step of the moment before `moment`."""
    moment: Moment
    step: int
    """Of its last point. Beyond the moment's, if it had to count up."""
    wording: str


class Tracks:
    """A metric whose step goes back begins another training, whose names end in `(2)`."""

    def __init__(self, curves: RisingCurves) -> None:
        self.count = 0
        self.overflowed = False
        self._curves = curves
        self._tracks: dict[str, _Track] = {}
        self.trainings = 1
        self._highest = 0
        self._counted_from, self._counted_to = 0, 0

    def put(self, values: list[tuple[str, float]], at: Moment, time: float, wording: str) -> None:
        if at.step < self._highest and not self._go_back(values, at):
            return
        self._highest = max(self._highest, at.step)
        if at.step != self._counted_from:
            self._counted_from = self._counted_to = at.step
        for name, value in values:
            track = self._tracks.get(name)
            if track and at.per_epoch and _is_finer(track, at):
                track = self._tracks.get(name := f"{name}_epoch")
            step = at.step if at.stated else self._counted_to
            if track is None:
                if not (track := self._begin(name, at, wording)):
                    continue
            elif _is_same_point(track, at, wording):
                step = track.step
            elif step <= track.step:
                step = track.step + 1
                # With no count of steps, values that follow belong with this one.
                if not at.stated and at.axis in (None, Counter.EPOCH):
                    self._counted_to = step
            if at.step != track.moment.step:
                track.earlier = track.moment.step
            track.moment, track.step, track.wording = at, step, wording
            self._curves.add(track.name, step, value, time)

    def _go_back(self, values: list[tuple[str, float]], at: Moment) -> bool:
        """Begin another training if need be. Return False for another rank's late report."""
        for name, _ in values:
            track = self._tracks.get(name)
            if not track or at.step >= track.moment.step:
                continue
            if track.moment.axis is not at.axis and (at.stated or at.axis is not Counter.EPOCH):
                continue
            if track.first < at.step and track.earlier <= at.step:
                return False
            self._tracks, self._highest = {}, 0
            self.trainings += 1
            break
        return True

    def _begin(self, name: str, at: Moment, wording: str) -> _Track | None:
        if self.count == MOST_METRICS:
            self.overflowed = True
            return None
        self.count += 1
        stored = name if self.trainings == 1 else f"{name} ({self.trainings})"
        track = self._tracks[name] = _Track(stored, at.step, at.step, at, at.step, wording)
        return track


def _is_finer(track: _Track, at: Moment) -> bool:
    """Whether a metric is reported within epochs, so that an epoch's value is a summary."""
    last = track.moment
    if last.per_epoch or last.in_pass:
        return False
    return last.axis not in (None, Counter.EPOCH) or track.step > at.step


def _is_same_point(track: _Track, at: Moment, wording: str) -> bool:
    last = track.moment
    if at.key is not None:
        guessed = at.stated and not last.stated and at.step == track.step
        return at.key == last.key or guessed
    if last.in_pass and at.step == last.step and not at.stated:
        return True
    # The same print statement again is the next report. Another one restates this report.
    return at.axis is not None and at.step == last.step and wording != track.wording
