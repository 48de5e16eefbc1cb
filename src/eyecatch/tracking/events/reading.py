"""Event files into a run's curves and histograms."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from eyecatch.tracking.events.messages import Event
from eyecatch.tracking.events.records import Records
from eyecatch.tracking.events.summaries import histogram_of, numbers_of
from eyecatch.tracking.histograms import Histogram, Histograms
from eyecatch.tracking.logs.words import SPLITS
from eyecatch.tracking.rising import RisingCurves
from eyecatch.tracking.series import LONGEST_NAME


class EventReader:
    """Follows event files. As in TensorBoard, a tag's step supersedes that step and later ones."""

    def __init__(self, folder: Path) -> None:
        self.found = False
        """Whether there was any scalar or histogram."""
        self._folder, self._curves = folder, RisingCurves(folder)
        self._root: Path | None = None
        self._files: list[tuple[Records, str]] = []
        self._plugins: dict[str, bytes] = {}
        self._histograms: dict[str, list[Histogram]] = {}
        self._writers: dict[str, tuple[Histograms, int]] = {}

    def follow(self, paths: Iterable[Path]) -> None:
        """Add files. Their tags are prefixed with what sets their folders apart from the first."""
        # A file's name begins with the time at which it was made.
        ordered = sorted((path.absolute() for path in paths), key=lambda path: (path.name, path))
        places = [_place(path) for path in ordered]
        if places and self._root is None:
            self._root = Path(os.path.commonpath([home for home, _ in places]))
        for path, (home, split) in zip(ordered, places, strict=True):
            apart = home.relative_to(os.path.commonpath([home, self._root or home])).parts
            prefix = "".join(f"{part}/" for part in (split, *apart) if part)
            self._files.append((Records(path), prefix))

    def read(self) -> bool:
        """Store the next part of the oldest file that has more. Return whether there was one."""
        for file, prefix in self._files:
            if not file.path.exists() or (records := file.read()) is None:
                continue
            for record in records:
                try:
                    event = Event.FromString(record)
                    for value in event.summary.value:
                        self._take(value, prefix, event.step, event.wall_time)
                except (DecodeError, ValueError):
                    file.skipped += 1
            self._flush()
            return True
        return False

    def remarks(self) -> list[str]:
        """Say what was damaged. A torn last record isn't: a killed writer leaves one."""
        files = [file for file, _ in self._files]
        return [
            *(
                f"{f.path}: damaged records were skipped: {f.skipped:,}."
                for f in files
                if f.skipped
            ),
            *(f"{f.path}: it can't be read from byte {f.offset:,} on." for f in files if f.lost),
        ]

    def _take(self, value: Any, prefix: str, step: int, time: float) -> None:
        tag = value.tag.decode(errors="replace") or "unnamed"
        name = (tag if tag.startswith(prefix) else prefix + tag)[:LONGEST_NAME]
        if value.HasField("simple_value"):
            self._curves.add(name, step, value.simple_value, time)
        else:
            # Only a tag's first event has to say which plugin its tensors are for.
            if plugin := value.metadata.plugin_data.plugin_name:
                self._plugins[name] = plugin
            plugin = self._plugins.get(name) if value.HasField("tensor") else None
            if plugin == b"scalars":
                self._curves.add(name, step, numbers_of(value.tensor).item(), time)
            elif plugin == b"histograms" or value.HasField("histo"):
                histogram = histogram_of(value, step, time)
                waiting = self._histograms.setdefault(name, [])
                while waiting and waiting[-1].step >= step:
                    waiting.pop()
                waiting.append(histogram)
            else:
                return
        self.found = True

    def _flush(self) -> None:
        self._curves.flush()
        while self._histograms:
            name, waiting = self._histograms.popitem()
            writer, last = self._writers.get(name, (None, 0))
            # A new writer supersedes what is stored, but has to read all of it first.
            if writer is None or waiting[0].step <= last:
                writer = Histograms(self._folder)
            with writer:
                for histogram in waiting:
                    writer.add(name, histogram)
            self._writers[name] = writer, waiting[-1].step


def _place(path: Path) -> tuple[Path, str | None]:
    """Return the folder of a file's training, and the split if it is in one such as `train/`."""
    split = SPLITS.get(path.parent.name.lower())
    return (path.parent.parent if split else path.parent), split
