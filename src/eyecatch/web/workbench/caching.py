"""Keeping what was read from a file for as long as the file stays the same."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, Concatenate, ParamSpec, TypeVar

from cachetools import LRUCache

Rest = ParamSpec("Rest")
Read = TypeVar("Read")
Reader = Callable[Concatenate[Path, Rest], Read]


def stamp(path: Path) -> tuple[int, int, int]:
    """Return what changes when a file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def cached_by_file(
    most: int, weigh: Callable[[Any], int] = lambda _: 1
) -> Callable[[Reader[Rest, Read]], Reader[Rest, Read]]:
    """Remember a function's last results, up to a weight. Its first argument is the file."""

    def decorate(read: Reader[Rest, Read]) -> Reader[Rest, Read]:
        kept: LRUCache[object, tuple[object, Read]] = LRUCache(most, lambda each: weigh(each[1]))
        lock = Lock()

        def cached(path: Path, /, *arguments: Rest.args, **named: Rest.kwargs) -> Read:
            key, now = (path, *arguments, *named.items()), stamp(path)
            with lock:
                found = kept.get(key)
            if not found or found[0] != now:
                found = now, read(path, *arguments, **named)
                with lock:
                    kept[key] = found
            return found[1]

        return cached

    return decorate
