"""From all that a line names, to what is a step and what may be a metric."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from eyecatch.tracking.logs.forms import Bar, Form
from eyecatch.tracking.logs.tokens import NUMBER, is_whole
from eyecatch.tracking.logs.words import (
    HEADING,
    LINKS,
    RATES,
    RESULTS,
    SPLITS,
    Counter,
    Nature,
    metric_name,
    nature_of,
)

MOST_WORDS_BEFORE_STEP = 3
DIGIT = re.compile(r"\d")
RUNNING_MEAN = re.compile(rf"%? ?\( *+({NUMBER})%?\)")
TWO_SPLITS = re.compile(r"\b({0})/({0}) (?:evaluation|results)\b".format("|".join(SPLITS)))


class Count(NamedTuple):
    """A number that says when."""

    span: slice
    total: slice | None
    counter: Counter | None
    """None if no word names it."""
    weak: bool
    """Whether it may as well be something else."""


class Named(NamedTuple):
    """A number with a name."""

    name: str
    split: str | None
    span: slice
    signed: bool = True
    """Whether `:` or `=` stands between them."""
    which: str | None = None


@dataclass
class Reading:
    """What the grammar has found on a line."""

    values: list[Named] = field(default_factory=list)
    counts: list[Count] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    spelled: list[slice] = field(default_factory=list)
    split: str | None = None
    """The latest that a word of its own has named."""
    line_split: str | None = None
    """Named by a key such as `mode`, for the values before it too."""
    bar: Bar | None = None
    stamp: slice | None = None
    evaluating: bool = False
    in_passing: bool = False
    """Whether the first count stands late in a sentence."""
    has_settings: bool = False

    def add_count(self, count: Count, words_before: int) -> None:
        if not self.counts:
            self.in_passing = len(self.prose) + words_before > MOST_WORDS_BEFORE_STEP
        self.evaluating = self.split in ("valid", "test") and not self.values
        self.counts.append(count)


def judge(line: str, reading: Reading) -> Form:
    form = Form(bar=reading.bar, stamp=reading.stamp, evaluating=reading.evaluating)
    form.spelled = [span for span in reading.spelled if DIGIT.search(line[span])]
    natures = [nature_of(value.name) for value in reading.values]
    measured = [v for v, n in zip(reading.values, natures, strict=True) if n is Nature.MEASURE]
    settings = natures.count(Nature.SETTING) + reading.has_settings
    form.has_settings = settings > 0
    _choose_steps(form, reading, trusting=bool(measured))

    values = [value for value in reading.values if _is_clear(line, value, form)]
    if form.counts_evaluation or (form.stepless and "averaged" in reading.prose):
        values = [_running_mean(line, value) for value in values]
    if form.stepless:
        # `precision: 16` is a setting, and `precision: 16%` isn't.
        spans = [value.span for value in measured]
        form.sure = any(not is_whole(line[s]) or line.startswith("%", s.stop) for s in spans)
        # Dumps of settings are indented, and sentences hold numbers of all kinds.
        plain = not reading.prose and not line[0].isspace() and not settings
        changing = plain and (measured or any(not is_whole(line[each.span]) for each in values))
        per_class = any(value.name in ("class", "class_id") for value in reading.values)
        is_report = (form.sure or changing) and settings <= len(measured) and not per_class
    else:
        form.sure = bool(measured) or bool(form.bar)
        is_report = form.sure or not (settings or reading.in_passing)
    if is_report and values:
        form.values = _with_names(values, reading.line_split)
        form.wording = " ".join([*reading.prose, *(line[span] for span in reading.spelled)])
    else:
        _announce(form, line, reading)
    return form


def _choose_steps(form: Form, reading: Reading, trusting: bool) -> None:
    named = [c for c in reading.counts if c.counter and (trusting or not c.weak)]
    named.sort(key=lambda count: count.weak)
    epoch = next((count for count in named if count.counter is Counter.EPOCH), None)
    steps = [count for count in named if count.counter is not Counter.EPOCH]
    step = min(steps, key=lambda count: count.counter.value if count.counter else 0, default=None)
    unnamed = [count for count in reading.counts if not count.counter]
    if epoch and not step:
        after = [count for count in unnamed if count.span.start > epoch.span.start or reading.bar]
        step = after[0] if after else None
    elif unnamed and not step:
        epoch, step = (unnamed[0], unnamed[1]) if len(unnamed) > 1 else (None, unnamed[0])
    form.epoch = epoch.span if epoch else None
    if step:
        alone = step.weak and not step.counter and not epoch
        form.count, form.total, form.firm = step.span, step.total, not alone
        form.counter = step.counter or (Counter.STEP if alone else Counter.BATCH)


def _is_clear(line: str, value: Named, form: Form) -> bool:
    nature, text = nature_of(value.name), line[value.span]
    if nature is Nature.NOT_A_CURVE or (form.stepless and nature is Nature.SETTING):
        return False
    if value.signed or nature is Nature.MEASURE or value.name in RATES:
        return True
    return not form.stepless and not is_whole(text) and text[-1].isdigit()


def _running_mean(line: str, value: Named) -> Named:
    """In `Test [9/9] loss 0.7 (0.5)`, the last batch has 0.7 and the evaluation 0.5."""
    mean = RUNNING_MEAN.match(line, value.span.stop)
    return value._replace(span=slice(*mean.span(1))) if mean else value


def _with_names(values: list[Named], line_split: str | None) -> list[tuple[str, slice]]:
    """Number the names that repeat. Of several held-out sets, the last is the one trained for."""
    names = [metric_name(value.name, value.split or line_split) for value in values]
    last = {name: place for place, name in enumerate(names)}
    times: dict[str, int] = {}
    result = []
    for place, (name, value) in enumerate(zip(names, values, strict=True)):
        if value.which and place < last[name]:
            name = f"{name}_{value.which}"
        times[name] = times.get(name, 0) + 1
        result.append((name if times[name] == 1 else f"{name}_{times[name]}", value.span))
    return result


def _announce(form: Form, line: str, reading: Reading) -> None:
    """A line without metrics may still say when, or of which split, the next ones are."""
    named = {count.span.start for count in reading.counts if count.counter and not count.weak}
    if reading.in_passing or form.has_settings:
        named = set()
    if form.epoch and form.epoch.start not in named:
        form.epoch = None
    if form.count and form.count.start not in named:
        form.count = None
    said = {*reading.prose, *(value.name for value in reading.values)}
    introduces = line.rstrip().endswith(":")
    if both := TWO_SPLITS.search(line.lower()):
        form.headings = tuple(SPLITS[word] for word in both.groups())
    elif reading.split and (said <= HEADING | LINKS or (introduces and said & RESULTS)):
        form.headings = (reading.split,)
    form.quotes_next = introduces and "best" in line.lower()
    form.sure = False
