"""A user's own patterns, for lines that the grammar doesn't take."""

import re

from eyecatch.errors import EyecatchError
from eyecatch.tracking.logs.forms import Form
from eyecatch.tracking.logs.tokens import NUMBER
from eyecatch.tracking.logs.words import LONGEST_WORD, metric_name, word_of

VALUE = re.compile(rf"\s*+({NUMBER})\.?%?[\s,;]*+")
EXAMPLE = r"'round (?P<step>\d+) cost (?P<val_loss>\S+)'"


def check_pattern(text: str) -> re.Pattern[str]:
    """Compile a regular expression that has a named group for each metric, and perhaps `step`."""
    try:
        pattern = re.compile(text)
    except (re.error, OverflowError) as error:
        raise EyecatchError(
            f"the pattern '{text}' is not a regular expression: {error}.",
            f"Write one such as {EXAMPLE}.",
        ) from None
    if not pattern.groupindex.keys() - {"step", "epoch"}:
        raise EyecatchError(
            f"the pattern '{text}' names no metric.",
            f"Give each metric a named group, as in {EXAMPLE}.",
        )
    return pattern


def match_form(pattern: re.Pattern[str], line: str) -> Form | None:
    """Return what the pattern finds on a line. A group that holds no number is left out."""
    if not (match := pattern.search(line)):
        return None
    spans = {
        group: slice(*value.span(1))
        for group in pattern.groupindex
        if match[group] and (value := VALUE.fullmatch(line, *match.span(group)))
    }
    form = Form(sure=True, wording=pattern.pattern)
    form.epoch, form.count = spans.pop("epoch", None), spans.pop("step", None)
    for group, span in spans.items():
        text, split, _ = word_of(group[:LONGEST_WORD])
        form.values.append((metric_name(text or "value", split), span))
    return form if form.values else None
