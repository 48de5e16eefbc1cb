"""One grammar for all logs: a line is phrases of words, each of which may name a number.

phrase [: or =] number     a value, or a step if the phrase ends in a word such as `iteration`
[7]   7:   7/100           a step that has no name
phrase                     says which split the values after it are of, or nothing
"""

import re
from typing import NamedTuple

from eyecatch.tracking.logs import words as vocabulary
from eyecatch.tracking.logs.forms import Bar, Form
from eyecatch.tracking.logs.judging import Count, Named, Reading, judge
from eyecatch.tracking.logs.tokens import AVERAGING_BAR, TOKEN, is_whole
from eyecatch.tracking.logs.words import LINKS, Counter, Nature, Word, nature_of, word_of

LONGEST_PHRASE, MOST_NAME_WORDS = 8, 4
SOURCE_FILES = (".py", ".cpp", ".cc", ".cu")
CLOSES = re.compile(r" *+[\],]")
TRAILING_VALUES = re.compile(r"(?<=[:,] )(-?\d++\.\d++|-?nan)(?: ([a-z]++(?: [a-z]++)?))?(?=,|$)")


class _Placed(NamedTuple):
    word: Word
    span: slice


def parse(line: str) -> Form:
    scanner = _Scanner(line)
    for token in TOKEN.finditer(line):
        if token.lastgroup != "space":
            getattr(scanner, f"on_{token.lastgroup}")(token)
            if scanner.stopped:
                break
            scanner.previous = token[0]
    else:
        scanner.end_phrase()
    scanner.find_trailing_names()
    return judge(line, scanner.reading)


class _Scanner:
    """Reads tokens from left to right."""

    def __init__(self, line: str) -> None:
        self.line, self.reading = line, Reading()
        self.stopped, self.previous = False, ""
        self._phrase: list[_Placed] = []
        self._sign = ""
        self._label = ""
        """The last phrase that named no number, as in `Loss: train 0.3`."""
        self._at_start = True

    def on_stamp(self, token: re.Match[str]) -> None:
        if token["time"] and not self.reading.stamp:
            self.reading.stamp = slice(*token.span())
        self.on_clock(token)

    def on_clock(self, token: re.Match[str]) -> None:
        self.end_phrase()
        if not self.reading.values and not self.reading.counts:
            self.reading.prose.clear()
            self._at_start = True

    def on_level(self, token: re.Match[str]) -> None:
        """All that stands before a log level or a source file is the logger's prefix."""
        self._phrase, self._sign = [], ""
        if not self.reading.values and not self.reading.bar:
            named = [count for count in self.reading.counts if count.counter]
            self.reading = Reading(stamp=self.reading.stamp, counts=named)
            self._at_start = True

    def on_bar(self, token: re.Match[str]) -> None:
        self.end_phrase()
        self.reading.bar = self.reading.bar or Bar.COUNTING

    def on_sign(self, token: re.Match[str]) -> None:
        if self._sign:
            self.end_phrase()
        self._sign = token[0]

    def on_mark(self, token: re.Match[str]) -> None:
        opens_value = token[0] == "[" and (self._sign or self._counter())
        if not opens_value:
            self.end_phrase()

    def on_word(self, token: re.Match[str]) -> None:
        if token[0].endswith(SOURCE_FILES):
            return self.on_level(token)
        word, self._at_start = word_of(token[0][: vocabulary.LONGEST_WORD].rstrip(".")), False
        if self._sign and self._is_value(word, token):
            return None
        is_key = self.line.startswith((":", "=", '"', "'"), token.end())
        untouched = not self.reading.values and not self.reading.counts
        self.stopped |= (
            (word.text in vocabulary.ASIDES and not is_key)
            or (word.text in vocabulary.DUMPS and untouched)
            or word.text.endswith("warning")
        )
        if len(self._phrase) == LONGEST_PHRASE:
            self.end_phrase()
        return self._phrase.append(_Placed(word, slice(*token.span())))

    def on_fraction(self, token: re.Match[str]) -> None:
        span = slice(*token.span("count"))
        total = slice(*token.span("total")) if token["total"] else None
        if token["endless"]:
            self.on_bar(token)
        elif self._at_start and AVERAGING_BAR.match(self.line, token.end()):
            self.reading.bar = Bar.AVERAGING
        if self._counter():
            self._name_count(span, total)
        elif token["share"] and nature_of(self._name()[0]) is Nature.MEASURE:
            self._name_value(slice(*token.span("share")))
        elif self._phrase and self._name()[0] and self.previous != "[":
            self.end_phrase()
        else:
            self._unnamed_count(span, total, Counter.BATCH)

    def on_number(self, token: re.Match[str]) -> None:
        span, whole = slice(*token.span("digits")), is_whole(token["digits"])
        closed = CLOSES.match(self.line, token.end())
        listed = self.previous == "[" or (self.previous == "," and self._follows_count())
        numbers_line = self._at_start and not self._sign and self.line.startswith(":", token.end())
        assigned = self._sign and nature_of(self._name()[0]) is Nature.MEASURE
        if token["unit"]:
            self._phrase, self._sign = [], ""
        elif self._counter():
            self._name_count(span, None)
        elif whole and ((listed and closed and not assigned) or numbers_line):
            self._unnamed_count(span, None, Counter.STEP)
        elif self._phrase and (not listed or (closed and closed[0].endswith("]"))):
            self._name_value(span)
        else:
            self.end_phrase()

    def end_phrase(self) -> None:
        """Take the words so far for prose, which can still mark a split."""
        if self._phrase:
            self._label = self._name()[0]
            self._carry_split()
            self.reading.prose += [word.text for word, _ in self._phrase if word.text]
            self.stopped |= not self.reading.values and "best" in self.reading.prose[-8:]
        self._phrase, self._sign = [], ""

    def find_trailing_names(self) -> None:
        """Take `7: 0.9, 0.8 avg loss, 0.001 rate`, in which names follow their numbers."""
        if self.reading.values or not self.reading.counts or self.stopped:
            return
        unnamed = None
        for found in TRAILING_VALUES.finditer(self.line):
            span, name = slice(*found.span(1)), (found[2] or "").replace(" ", "_")
            if unnamed and name.startswith("avg_"):
                self.reading.values.append(Named(name.removeprefix("avg_"), None, unnamed))
            token = TOKEN.match(self.line, span.start)
            if name and token and not token["unit"]:
                self.reading.values.append(Named(name, None, span))
            unnamed = None if name else span

    def _is_value(self, word: Word, token: re.Match[str]) -> bool:
        """Deal with a word after a sign: it is a value in `mode="val"`, and not in `Test: loss`."""
        key = self._phrase[-1].word.text if self._phrase else ""
        quoted = self.line[token.start() - 1] in "\"'" and self.previous != "["
        is_value = self._sign == "=" or quoted
        if key in vocabulary.SPLIT_KEYS and word.split and not word.text:
            self.reading.line_split = word.split
        # A row for each class is a table of one moment, and no curve.
        self.stopped |= key == "class" and word.text != "all"
        self.end_phrase()
        return is_value

    def _counter(self) -> Counter | None:
        if not self._phrase:
            return None
        *before, last = [word.text for word, _ in self._phrase[-2:]]
        return vocabulary.counter_of(f"global_{last}" if before == ["global"] else last)

    def _follows_count(self) -> bool:
        return bool(self.reading.counts) and not self.reading.values

    def _name_count(self, span: slice, total: slice | None) -> None:
        counter, (word, _) = self._counter(), self._phrase.pop()
        before = [each.text for each, _ in self._phrase]
        self.stopped |= "best" in before and not self.reading.values
        self.reading.split = word.split or self.reading.split
        self._carry_split()
        if not before or nature_of(before[-1]) in (Nature.UNKNOWN, Nature.MEASURE):
            # `steps` and `batch` are also settings.
            weak = counter is not Counter.GLOBAL and word.text.endswith(("s", "batch"))
            self.reading.add_count(Count(span, total, counter, weak), len(before))
        else:
            self.reading.has_settings = True
        # In `loss at step 7: 0.3`, the phrase goes on.
        if before and before[-1] in LINKS and nature_of(self._name()[0]) is Nature.MEASURE:
            self._sign = ""
        else:
            self.end_phrase()

    def _unnamed_count(self, span: slice, total: slice | None, guess: Counter) -> None:
        self.end_phrase()
        if not self.reading.values or self.reading.bar:
            self.reading.add_count(Count(span, total, None, guess is Counter.STEP), 0)
        self._at_start = False

    def _name_value(self, span: slice) -> None:
        name, used = self._name()
        marked = [word for word, _ in self._phrase if word.split]
        self._carry_split()
        last = self._phrase[-1].word.text
        # In `the best model has an accuracy of 0.9`, the value is an earlier one.
        quoted = "best" not in used and any(word.text == "best" for word, _ in self._phrase)
        clear = bool(self._sign) or last not in LINKS or last in ("is", "was", "of")
        if not name and marked and is_whole(self.line[span]):
            # `Train: 3 [50/100]` names its epoch by the split.
            if self.line.startswith("[", span.stop + 1):
                self.reading.add_count(Count(span, None, None, True), 0)
        elif clear and (name or marked) and not quoted:
            if not name:
                name = self._label if nature_of(self._label) is Nature.MEASURE else "value"
            own = marked[-1] if marked and marked[-1].text else None
            split = own.split if own else self.reading.split
            which = marked[-1].which if marked else None
            self.reading.values.append(Named(name, split, span, bool(self._sign), which))
            self.reading.spelled += [place for _, place in self._phrase]
            if len(used) + len(marked) < len(self._phrase):
                self.reading.prose.append(self._phrase[0].word.text)
        self._phrase, self._sign = [], ""

    def _name(self) -> tuple[str, list[str]]:
        """Of the runs of words between links, take the last that is a measure, or the last."""
        runs: list[list[str]] = [[]]
        for word, _ in self._phrase:
            if word.text in LINKS:
                runs.append([])
            elif word.text:
                runs[-1].append(word.text)
        names = [
            ("_".join(run[-MOST_NAME_WORDS:]).replace("_@", "@"), run) for run in runs if run
        ] or [("", [])]
        measures = [each for each in names if nature_of(each[0]) is Nature.MEASURE]
        return (measures or names)[-1]

    def _carry_split(self) -> None:
        """A split that is a word of its own holds for the rest of the line. `val_loss` doesn't."""
        for word, span in self._phrase:
            vague = self.line[span].lower().startswith("evalua") and self.reading.split == "test"
            if word.split and not word.text and not vague:
                self.reading.split = word.split
