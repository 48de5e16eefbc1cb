"""Turns a log's text into points."""

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from eyecatch.tracking.logs.forms import Bar, Form, Forms
from eyecatch.tracking.logs.grammar import parse
from eyecatch.tracking.logs.lines import LONGEST_LINE, Lines
from eyecatch.tracking.logs.patterns import EXAMPLE, check_pattern, match_form
from eyecatch.tracking.logs.placing import Placer, Values
from eyecatch.tracking.logs.tables import Tables
from eyecatch.tracking.logs.tokens import number
from eyecatch.tracking.logs.tracks import MOST_METRICS, Moment, Tracks
from eyecatch.tracking.logs.words import HELD_OUT, TIMES, metric_name
from eyecatch.tracking.rising import RisingCurves

MOST_WORDINGS, MOST_HELD = 1000, 100
MOST_SHOWN, LONGEST_SHOWN = 5, 160
DUMP_REACH = 4
"""A dump of settings goes on for this many lines that show no sign of it."""
UNIX_TIMES = (1e9, 1e10)
FRACTIONAL = re.compile(r"\d[.,]\d")
DIGITS = re.compile(r"[\d\s]+")


class LogReader:
    """Writes the curves of one log into `folder`. If `live`, the text is being printed now."""

    def __init__(self, folder: Path, patterns: Sequence[str] = (), *, live: bool = False) -> None:
        self._patterns, self._live = [check_pattern(text) for text in patterns], live
        self._lines, self._tables, self._forms = Lines(), Tables(), Forms(parse)
        self._curves = RisingCurves(folder)
        self._placer, self._tracks = Placer(), Tracks(self._curves)
        self._time = math.nan
        self._trusted: set[str] = set()
        self._held: dict[str, list[tuple[Form, str, float, Moment | None]]] = {}
        self._dump_left = 0
        self._after_dump: set[str] = set()
        self._headings: tuple[str, ...] = ()
        self._under_heading: set[str] = set()
        self._outside_headings: set[str] = set()
        self._quoting = False
        self._lookalikes: dict[str, tuple[int, str]] = {}

    @property
    def found(self) -> bool:
        return self._tracks.count > 0

    def feed(self, text: str) -> None:
        """Take the next piece of text, of any size, and store the points of its whole lines."""
        if self._live:
            self._time = time.time()
        for line in self._lines.feed(text):
            if self._patterns and self._match(line):
                continue
            for rewritten in self._tables.rewrite(line):
                self._read(rewritten)
        self._curves.flush()

    def finish(self) -> None:
        """Take the last line too, even if it has no end."""
        self.feed("\n")
        for line in self._tables.close_box():
            self._read(line)
        # A script may print its settings, then one result, and end.
        for wording in () if self.found else sorted(self._after_dump):
            self._release(wording)
        self._curves.flush()

    def remarks(self) -> list[str]:
        """Say what was left out, or set apart."""
        remarks = []
        if skipped := self._lines.too_long:
            remarks.append(f"Lines of over {LONGEST_LINE:,} characters were skipped: {skipped:,}.")
        if self._tracks.overflowed:
            remarks.append(f"Only the first {MOST_METRICS:,} curves were kept.")
        if unread := self._tables.unread:
            first = self._tables.first_unread
            remarks.append(f"Cells that aren't numbers were skipped: {unread:,}, first {first}.")
        if self._tracks.trainings > 1:
            remarks.append(
                "The steps go back, as in a resume or another training. "
                'Curves from there on end in "(2)" and so on.'
            )
        return remarks

    def advice(self) -> str:
        """For a log that gave nothing: show its likeliest lines, and how to have them read."""
        ranked = sorted(self._lookalikes.values(), key=lambda each: -each[0])[:MOST_SHOWN]
        shown = "".join(f"  {line}\n" for _, line in ranked)
        return (
            f"These lines look like metrics:\n{shown}" if shown else "No line looks like metrics.\n"
        ) + f'Print lines such as "step 10, loss: 0.3", or describe yours with --pattern {EXAMPLE}.'

    def _match(self, line: str) -> bool:
        forms = [form for each in self._patterns if (form := match_form(each, line))]
        for form in forms:
            self._report(replace(form, stamp=self._forms.of(line).stamp), line, self._time)
        return bool(forms)

    def _read(self, line: str) -> None:
        form, quoted = self._forms.of(line), self._quoting
        self._quoting = form.quotes_next
        if not self._tracks.count:
            self._keep_lookalike(line)
            form = self._among_settings(form)
        if not form.values:
            self._announce(form, line)
        elif not quoted and self._is_trusted(form, line):
            self._report(form, line, self._time)

    def _among_settings(self, form: Form) -> Form:
        """Before the first point, doubt a lone `iou: 0.7` that stands among settings."""
        self._dump_left -= 1
        lone = form.stepless and len(form.values) == 1 and "/" not in form.values[0][0]
        if form.has_settings and not form.values:
            # What looked like an epoch or a step was one of the settings around it.
            self._placer, self._dump_left = Placer(), DUMP_REACH
            self._after_dump.clear()
        elif self._dump_left >= 0 and form.sure and lone and not self._headings:
            self._dump_left = DUMP_REACH
            self._after_dump.add(form.wording)
            return replace(form, sure=False)
        return form

    def _announce(self, form: Form, line: str) -> None:
        if form.stepless:
            self._tables.notice(line)
        else:
            self._placer.announce(form, line)
        if form.headings or not form.stepless:
            self._headings = () if form.headings == ("train",) else form.headings
            self._under_heading.clear()

    def _is_trusted(self, form: Form, line: str) -> bool:
        """Hold back unknown names until they behave as a curve does, which settings never do."""
        if form.wording in self._trusted:
            return True
        if not form.sure and (form.stepless or not self.found):
            if len(self._held) == MOST_WORDINGS:
                del self._held[next(iter(self._held))]
            held = self._held.setdefault(form.wording, [])
            seen = {_news(each, text) for each, text, _, _ in held} | {_news(form, line)}
            if len(seen) < (3 if form.stepless else 2):
                if len(held) < MOST_HELD:
                    at = self._placer.now() if form.stepless else None
                    held.append((form, line, self._time, at))
                return False
        if len(self._trusted) < MOST_WORDINGS:
            self._trusted.add(form.wording)
        self._release(form.wording)
        return True

    def _release(self, wording: str) -> None:
        for earlier in self._held.pop(wording, ()):
            self._report(*earlier)

    def _report(self, form: Form, line: str, when: float, at: Moment | None = None) -> None:
        if form.stamp:
            with suppress(ValueError, OverflowError):
                when = datetime.fromisoformat(line[form.stamp].replace("/", "-")).timestamp()
        values = []
        for name, span in form.values:
            value = number(line[span])
            if name in TIMES and UNIX_TIMES[0] < value < UNIX_TIMES[1]:
                when = value
            else:
                values.append((name, value))
        if self._headings:
            if not form.epoch and self._placer.differs_in_length(form, line):
                form = replace(form, evaluating=True)
            values = self._headed(form, values)
        elif form.stepless and len(self._outside_headings) < MOST_WORDINGS:
            self._outside_headings.add(form.wording)
        for part, moment in [(values, at)] if at else self._placer.place(form, line, values):
            self._tracks.put(part, moment, when, form.wording)
        # An evaluation that counts its batches is often followed by a summary that names no split.
        if form.counts_evaluation:
            splits = [name.partition("/")[0] for name, _ in values if name.startswith(HELD_OUT)]
            self._headings, self._under_heading = tuple(splits[:1]), {""}

    def _headed(self, form: Form, values: Values) -> Values:
        """A heading such as `Test results` holds for one loop, or one block of stepless lines."""
        if len(self._headings) > 1 and form.wording in self._under_heading:
            self._headings, self._under_heading = self._headings[1:], set()
        heading = self._headings[0]
        if form.bar is Bar.AVERAGING or (form.evaluating and form.total):
            over = False
        else:
            usual = bool(self._under_heading) and form.wording in self._outside_headings
            over = not form.stepless or form.wording in self._under_heading or usual
        # A model's test often prints its values under the names that validation gave them.
        renamed = heading == "test" and len(values) == 1
        if over or (not renamed and any(n.startswith((*HELD_OUT, "train/")) for n, _ in values)):
            self._headings = ()
            return values
        self._under_heading.add(form.wording)
        bare = [(name.removeprefix("valid/").removeprefix("test/"), v) for name, v in values]
        return [(n if n.startswith("train/") else metric_name(n, heading), v) for n, v in bare]

    def _keep_lookalike(self, line: str) -> None:
        """Lines with fractions whose wording comes again and again are the likeliest."""
        if FRACTIONAL.search(line):
            line = line.strip()[:LONGEST_SHOWN]
            times, first = self._lookalikes.get(wording := DIGITS.sub("", line), (0, line))
            if times or len(self._lookalikes) < MOST_WORDINGS:
                self._lookalikes[wording] = times + 1, first


def _news(form: Form, line: str) -> tuple[str, ...]:
    """What has to differ between reports: their steps, or else their values."""
    spans = [span for _, span in form.values] if form.stepless else [form.epoch, form.count]
    return tuple(line[span] for span in spans if span)
