"""The errors that Eyecatch raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class EyecatchError(Exception):
    """A mistake that the user can mend. Its first line names the cause, and the rest the fix."""

    status = 2
    """What a command exits with."""

    def __init__(self, cause: str, fix: str = "", *, key: str = "") -> None:
        super().__init__(f"{cause}\n{fix}" if fix else cause)
        self.key = key
        """The setting or the argument at fault, where it is one, for a form to mark."""


class RankFailure(EyecatchError):
    """One of a run's ranks died, hung or failed, and so all have ended."""

    status = 1


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of `choices`, or else lists the first few."""
    choices = list(choices)
    if nearest := get_close_matches(word, choices, n=1):
        return f'Did you mean "{nearest[0]}"?'
    more = ", ..." if len(choices) > 20 else "."
    return f"Choose from: {', '.join(choices[:20])}{more}" if choices else ""


class Interrupted(KeyboardInterrupt):
    """Training stopped on Ctrl-C or SIGTERM, after it saved a checkpoint."""

    def __init__(self, run: str, step: int) -> None:
        super().__init__(f'the run "{run}" stopped at step {step}, and can be resumed')
        self.run, self.step = run, step
