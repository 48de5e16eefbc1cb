"""Keeping what was read from a file for as long as the file stays the same."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

Rest = ParamSpec("Rest")
Read = TypeVar("Read")
Reader = Callable[Concatenate[Path, Rest], Read]


def stamp(path: Path) -> tuple[int, int, int]:
    """Return what changes when a file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def cached_by_file(most: int) -> Callable[[Reader[Rest, Read]], Reader[Rest, Read]]:
    """Remember a function's last `most` results. Its first argument is the file."""

    def decorate(read: Reader[Rest, Read]) -> Reader[Rest, Read]:
        remembered: Callable[..., Read] = lru_cache(most)(
            lambda _, *arguments, **named: read(*arguments, **named)
        )

        def cached(path: Path, /, *arguments: Rest.args, **named: Rest.kwargs) -> Read:
            return remembered(stamp(path), path, *arguments, **named)

        return cached

    return decorate
