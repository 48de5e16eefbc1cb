"""Logging from the host thread, as if from the line that asked for it."""

import logging
from dataclasses import dataclass
from typing import Any

from eyecatch.graph.sites import Place

LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "critical": logging.CRITICAL,
    "log": None,
}


@dataclass(frozen=True)
class Log:
    """One call of a logger's method."""

    logger: logging.Logger
    level: int | None
    """`None` where it is the first argument."""
    place: Place

    def __call__(
        self, *args: Any, extra: dict[str, object] | None = None, **of_the_stack: object
    ) -> None:
        """Options such as `exc_info` are of the caller's stack, which the host doesn't have."""
        logger, (file, line, function) = self.logger, self.place
        level, message, *values = args if self.level is None else (self.level, *args)
        if logger is logging.root and not logger.handlers:
            logging.basicConfig()
        if logger.isEnabledFor(level):
            given = logger.name, level, file, line, message, tuple(values), None
            logger.handle(logger.makeRecord(*given, function, extra))
