"""Bringing runs in from logs and event files, and writing them out."""

import gzip
import os
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

from eyecatch import tracking
from eyecatch.errors import EyecatchError
from eyecatch.tracking import Curves, Run, RunRecord
from eyecatch.tracking.events import is_event_file
from eyecatch.tracking.logs import LogReader, exported
from eyecatch.tracking.runs import name_taken
from eyecatch.workspace import Folder, Workspace, publish, replacing

CHUNK = 1 << 20


def import_run(
    path: str | os.PathLike[str],
    name: str,
    *,
    patterns: Sequence[str] = (),
    encoding: str | None = None,
    workspace: Folder = None,
) -> Run:
    """Make a run from a text log, an exported CSV file, an event file or a folder of those.

    `patterns` are regular expressions with a named group for each metric, and perhaps `step`.
    """
    source, home = Path(path).expanduser(), Workspace.locate(workspace)
    if not source.exists():
        raise EyecatchError(f"there is no {source}.", "Give a log, or TensorBoard's event files.")
    taken = name_taken(name)
    if tracking.find_run(name, home):
        raise taken
    with home.scratch() as scratch:
        draft = tracking.create_run(RunRecord(name=name, state="done"), Workspace(scratch))
        if source.is_dir() or is_event_file(source.name):
            remarks = _read_events(source, draft)
        else:
            remarks = _read_text(source, draft, patterns, encoding or "utf-8-sig")
        draft.update(remarks=remarks)
        try:
            publish(draft.folder, home.runs / draft.folder.name)
        except OSError as error:
            raise taken if tracking.find_run(name, home) else error from None
    return tracking.open_run(name, home)


def export_run(
    name: str,
    output: str | os.PathLike[str] | TextIO | None = None,
    *,
    tensorboard: Folder = None,
    workspace: Folder = None,
) -> None:
    """Write a run's curves as CSV to `output`, and with its histograms into `tensorboard`."""
    run = tracking.open_run(name, Workspace.locate(workspace))
    if output is None and tensorboard is None:
        raise EyecatchError("there is nowhere to export to.", "Give output or tensorboard.")
    if tensorboard is not None:
        from eyecatch.tracking.events.writing import write_events

        write_events(run, Path(tensorboard).expanduser())
    if isinstance(output, str | os.PathLike):
        if (target := Path(output).expanduser()).is_dir() or not target.parent.is_dir():
            raise EyecatchError(f"{target} can't be written.", "Name a file in an existing folder.")
        with replacing(target) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            exported.write_csv(run.curves, file)
    elif output is not None:
        exported.write_csv(run.curves, output)


def _read_events(source: Path, draft: Run) -> list[str]:
    from eyecatch.tracking.events.reading import EventReader

    found = source.rglob("*") if source.is_dir() else [source]
    paths = [path for path in found if is_event_file(path.name) and path.is_file()]
    if not paths:
        raise EyecatchError(
            f"{source} holds no event files.", 'Give a folder with "*tfevents*" files, or one log.'
        )
    reader = EventReader(draft.origin("events"))
    reader.follow(paths)
    while reader.read():
        pass
    if not reader.found:
        raise EyecatchError(
            "\n".join([f"{source} holds no scalars and no histograms.", *reader.remarks()]),
            "Give the event files that training wrote, unpacked.",
        )
    return reader.remarks()


def _read_text(source: Path, draft: Run, patterns: Sequence[str], encoding: str) -> list[str]:
    reader = LogReader(draft.origin("output"), patterns)
    opener = gzip.open if source.suffix.lower() == ".gz" else open
    try:
        with opener(source, "rt", encoding=encoding, errors="replace", newline="") as file:
            if (first := file.readline(CHUNK)).rstrip() == exported.HEADER:
                with Curves(draft.origin("output")) as curves:
                    exported.read_csv(file, curves, str(source))
            else:
                reader.feed(first)
                for text in iter(partial(file.read, CHUNK), ""):
                    reader.feed(text)
                reader.finish()
    except (LookupError, UnicodeError) as error:
        raise EyecatchError(
            f'{source} can\'t be read as "{encoding}": {error}.', "Name one such as utf-16."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise EyecatchError(f"{source} can't be unpacked: {error}.", "Copy it again.") from None
    if not draft.curves.metrics():
        raise EyecatchError(
            "\n".join([f"no curves were found in {source}.", *reader.remarks()]),
            f"{reader.advice()}\nIf the file isn't UTF-8, give its --encoding.",
        )
    return reader.remarks()
