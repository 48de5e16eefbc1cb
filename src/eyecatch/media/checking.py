"""Reading files, and finding those that can't be decoded, without encoding any."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from eyecatch.media.decoding import decode
from eyecatch.media.features import BATCH_SIZE, decoding_threads, digest_of, read_source
from eyecatch.media.log_mel import RATE
from eyecatch.media.modalities import IMAGE, Modality, UnreadableError
from eyecatch.media.sound import decode_sound
from eyecatch.progress import progress_bar

# A JPEG decodes quickest at its smallest, and shows the same damage.
SMALLEST_SIDE = 16


class Checked(NamedTuple):
    """One file: its content, or else what is wrong with it."""

    position: int
    digest: str = ""
    content: bytes = b""
    problem: str | None = None


def check_media(modality: Modality, paths: Sequence[Path]) -> Iterator[list[Checked]]:
    """Yield the files in order, a batch at a time."""

    def check(position: int) -> Checked:
        try:
            content = read_source(paths[position])
            decode(content, SMALLEST_SIDE) if modality == IMAGE else decode_sound(content, RATE)
        except UnreadableError as error:
            return Checked(position, problem=str(error))
        return Checked(position, digest_of(content).decode(), content)

    positions = range(len(paths))
    with decoding_threads() as pool, progress_bar(f"Reading {modality.key}", len(paths)) as bar:
        for start in positions[::BATCH_SIZE]:
            yield (batch := list(pool.map(check, positions[start : start + BATCH_SIZE])))
            bar.advance(len(batch))
