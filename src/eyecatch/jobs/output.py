"""Reading a job's log piece by piece, while it grows."""

import codecs
from pathlib import Path

from pydantic import BaseModel, ConfigDict


class Output(BaseModel):
    """A piece of what a job printed, on both streams and over all attempts."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    text: str
    offset: int
    """The byte that the next piece starts at."""
    complete: bool
    """Whether the job has ended, and nothing follows this piece."""


def read_output(log: Path, offset: int, limit: int | None, *, ended: bool) -> Output:
    """Read up to `limit` bytes. A negative offset counts from the end. No character is split."""
    if not log.exists():
        return Output(text="", offset=0, complete=ended)
    size = log.stat().st_size
    start = max(size + offset, 0) if offset < 0 else offset
    with log.open("rb") as file:
        file.seek(start)
        content = file.read(limit)
    end = start + len(content)
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    text = decoder.decode(content, final=(complete := ended and end >= size))
    return Output(text=text, offset=end - len(decoder.getstate()[0]), complete=complete)
