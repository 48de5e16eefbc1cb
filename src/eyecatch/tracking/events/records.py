"""The framing of an event file: a length and its checksum, then the content and its checksum."""

import struct
from pathlib import Path

import google_crc32c

LENGTH, CHECKSUM = struct.Struct("<Q"), struct.Struct("<I")
HEAD = LENGTH.size + CHECKSUM.size
CHUNK = 1 << 18


def frame(content: bytes) -> bytes:
    length = LENGTH.pack(len(content))
    return length + _checksum(length) + content + _checksum(content)


def _checksum(content: bytes) -> bytes:
    crc = google_crc32c.value(content)
    return CHECKSUM.pack(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


class Records:
    """Follows a file that may still be growing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0
        self.skipped = 0
        """Records whose content is damaged."""
        self.lost = False
        """Whether a length at `offset` is damaged, so that the next record can't be found."""

    def read(self) -> list[bytes] | None:
        """Return the next few records, or None if no whole one is there yet."""
        with self.path.open("rb") as file:
            left = file.seek(0, 2) - self.offset
            file.seek(self.offset)
            if left < HEAD or (first := self._size(file.read(HEAD))) is None or first > left:
                return None
            file.seek(self.offset)
            chunk = file.read(max(first, CHUNK))
        records, start = [], 0
        sizes: dict[bytes, int | None] = {}
        while len(head := chunk[start : start + HEAD]) == HEAD:
            size = sizes.get(head) or sizes.setdefault(head, self._size(head))
            if size is None or (end := start + size) > len(chunk):
                break
            content = chunk[start + HEAD : end - CHECKSUM.size]
            if chunk.endswith(_checksum(content), start, end):
                records.append(content)
            else:
                self.skipped += 1
            start = end
        self.offset += start
        return records

    def _size(self, head: bytes) -> int | None:
        length = head[: LENGTH.size]
        self.lost = head[LENGTH.size :] != _checksum(length)
        return None if self.lost else HEAD + int(LENGTH.unpack(length)[0]) + CHECKSUM.size
