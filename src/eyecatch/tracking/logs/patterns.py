"""A user's own patterns, for lines that the grammar doesn't take."""

import re

from eyecatch.errors import EyecatchError

EXAMPLE = r"'round (?P<step>\d+) cost (?P<valid__loss>\S+)'"


def check_pattern(text: str) -> re.Pattern[str]:
    """Compile a regular expression that has a named group for each metric, and perhaps `step`."""
    try:
        pattern = re.compile(text)
    except (re.error, OverflowError) as error:
        raise EyecatchError(
            f"the pattern '{text}' is not a regular expression: {error}.",
            f"Write one such as {EXAMPLE}.",
        ) from None
    if not pattern.groupindex.keys() - {"step"}:
        raise EyecatchError(
            f"the pattern '{text}' names no metric.",
            f"Give each metric a named group, as in {EXAMPLE}.",
        )
    return pattern
