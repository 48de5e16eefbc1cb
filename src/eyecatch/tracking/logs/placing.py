"""Finds the moment of each line, from its own numbers and from the lines before it."""

from eyecatch.tracking.logs.clock import LAST_STEP, Clock
from eyecatch.tracking.logs.forms import Bar, Form
from eyecatch.tracking.logs.tokens import is_whole, number
from eyecatch.tracking.logs.tracks import Moment
from eyecatch.tracking.logs.words import HELD_OUT, Counter

Values = list[tuple[str, float]]


class Placer:
    """Keeps the clock of one log."""

    def __init__(self) -> None:
        self._clock = Clock()
        self._announced: tuple[Counter, int, int | None] | None = None
        self._fractional_epoch: float | None = None
        self._passes = 0
        self._pass: tuple[int, int | None] | None = None
        """The count and total of a loop whose reports are all one point."""
        self._epoch_total: int | None = None

    def announce(self, form: Form, line: str) -> None:
        """Take note of a line that only says when. Its count holds if the next report has none."""
        if (epoch := _whole(line, form.epoch)) is not None:
            self._clock.enter(epoch)
            self._pass = self._epoch_total = self._announced = None
        if (count := _whole(line, form.count)) is not None:
            self._announced = form.counter, count, _whole(line, form.total)

    def now(self) -> Moment:
        """Return the moment of a line that doesn't say when."""
        if self._announced:
            self._clock.count(*self._announced)
            self._announced = None
        return Moment(self._clock.step, self._clock.axis, False, None)

    def differs_in_length(self, form: Form, line: str) -> bool:
        """Whether the line's count has another total than training's has."""
        total, usual = _whole(line, form.total), self._clock.total_of(form.counter)
        return bool(total and usual and total != usual)

    def place(self, form: Form, line: str, values: Values) -> list[tuple[Values, Moment]]:
        clock, firm = self._clock, form.firm
        epoch, count = _whole(line, form.epoch), _whole(line, form.count)
        if form.epoch:
            # An epoch of 1.25 can't be a step, but its curve shows how steps and epochs relate.
            if epoch is None or self._fractional_epoch is not None:
                if (given := number(line[form.epoch])) != self._fractional_epoch:
                    values = [*values, ("epoch", given)]
                epoch, self._fractional_epoch = None, given
            else:
                clock.enter(epoch)
                firm = count is not None or is_whole(line[form.epoch])
                self._announced = None
        if count is None:
            if epoch is None or not firm:
                return [(values, self.now())]
            return [(values, Moment(clock.step, clock.axis, True, (epoch, clock.step), True))]
        total = _whole(line, form.total)
        if form.bar is Bar.AVERAGING:
            return [(self._after_training(values, total), self._in_pass(count, total))]
        if form.evaluating and clock.is_other_loop(form.counter, count, total):
            return [(values, self._in_pass(count, total))]
        self._announced = self._pass = None
        clock.count(form.counter, count, total)
        at = Moment(clock.step, clock.axis, True, clock.step if firm else None)
        if not (form.bar and total and clock.epoch is not None and clock.restarts(form.counter)):
            return [(values, at)]
        # A bar goes on showing the last validation. What it shows last is this epoch's.
        end = min(clock.step - count + total, LAST_STEP)
        return [
            ([each for each in values if not each[0].startswith(HELD_OUT)], at),
            (
                [each for each in values if each[0].startswith(HELD_OUT)],
                at._replace(step=end, key=end),
            ),
        ]

    def _in_pass(self, count: int, total: int | None) -> Moment:
        last, last_total = self._pass or (LAST_STEP, None)
        repeated = count == last and self._clock.epoch is None
        self._passes += count < last or repeated or bool(last_total and total != last_total)
        self._pass = count, total
        return self.now()._replace(key=("pass", self._passes))

    def _after_training(self, values: Values, total: int | None) -> Values:
        """A second bar in an epoch, of another length, is an evaluation."""
        self._epoch_total = self._epoch_total or total
        if total == self._epoch_total or self._clock.epoch is None:
            return values
        return [(name if "/" in name else f"test/{name}", value) for name, value in values]


def _whole(line: str, span: slice | None) -> int | None:
    if span is None:
        return None
    value = number(line[span])
    return int(value) if 0 <= value < 2**53 and value.is_integer() else None
