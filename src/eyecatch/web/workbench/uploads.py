"""Files that a browser sends: a folder for each upload, which nothing in it can leave."""

import glob
import re
import shutil
import time
import uuid
import zlib
from collections.abc import AsyncIterable
from dataclasses import dataclass
from errno import EINVAL
from itertools import islice
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from pydantic import BaseModel, ConfigDict
from starlette.concurrency import run_in_threadpool

from eyecatch.errors import EyecatchError
from eyecatch.formatting import size
from eyecatch.jobs import open_store
from eyecatch.workspace import Workspace, replacing

MOST_FILES = 2_000_000
MOST_UNPACKED, MOST_GROWTH, ALWAYS_UNPACKED = 50 << 30, 100, 64 << 20
BLOCK, SPARE_DISK = 4096, 256 << 20
LONGEST_PART, DEEPEST = 200, 20
KEPT_SECONDS = 7 * 86400
SPEC = "spec.toml"
ID = re.compile(r"[0-9a-f]{32}")


class Contents(BaseModel):
    """What a spec would call an upload."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    folder: str
    """For photos or clips. It is within any folders that only wrap the rest."""
    tables: str
    """Its only file, or else a glob of all."""


@dataclass(frozen=True)
class Upload:
    folder: Path

    @classmethod
    def begin(cls, home: Workspace) -> "Upload":
        (folder := home.uploads / uuid.uuid4().hex).mkdir(parents=True)
        return cls(folder)

    @classmethod
    def open(cls, id: str, home: Workspace) -> "Upload":
        if not ID.fullmatch(id) or not (home.uploads / id).is_dir():
            raise EyecatchError(f'there is no upload "{id}".', "Begin a new one.")
        return cls(home.uploads / id)

    async def receive(self, name: str, body: AsyncIterable[bytes], stated: int) -> Contents:
        """Store one file, whole or not at all. A zip archive is stored as the files in it."""
        if len(parts := _parts(name)) > 1:
            raise EyecatchError(f'"{name}" is a path.', "Send the file's name alone.", key="name")
        if name.startswith(".") or (self.folder / parts[0]).exists():
            raise EyecatchError(
                f'"{name}" is a hidden file, or has been sent already.', "Rename it.", key="name"
            )
        room = self._room(name, stated)
        with replacing(self.folder / parts[0]) as draft, draft.open("wb") as file:
            async for piece in body:
                if file.tell() > room:
                    raise _no_room(name, room)
                await run_in_threadpool(file.write, piece)
        if name.lower().endswith(".zip"):
            await run_in_threadpool(self._unpack, self.folder / parts[0])
        return self.contents()

    def contents(self) -> Contents:
        folder = self.folder
        while len(inside := _first_two(folder)) == 1 and inside[0].is_dir():
            folder = inside[0]
        tables = str(inside[0]) if len(inside) == 1 else f"{glob.escape(str(folder))}/**/*"
        return Contents(folder=str(folder), tables=tables)

    def _unpack(self, archive: Path) -> None:
        draft = self.folder / f".{uuid.uuid4().hex}"
        try:
            with ZipFile(archive, metadata_encoding="utf-8") as packed:
                for member, parts in self._members(archive, packed).items():
                    (target := draft.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
                    # No member is read past its stated size, and a link becomes a plain file.
                    with packed.open(member) as source, target.open("xb") as file:
                        shutil.copyfileobj(source, file)
            archive.unlink()
            draft.rename(archive)
        except (BadZipFile, zlib.error, EOFError, UnicodeError, NotImplementedError) as error:
            raise _unusable(archive, str(error)) from None
        except (FileExistsError, NotADirectoryError) as error:
            raise _unusable(archive, f'"{Path(error.filename).name}" is in it twice') from None
        except OSError as error:
            # A damaged archive has offsets that can't be sought.
            raise _unusable(archive, "it is damaged") if error.errno == EINVAL else error from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            if archive.is_file():
                archive.unlink()

    def _members(self, archive: Path, packed: ZipFile) -> dict[ZipInfo, list[str]]:
        """Check all of an archive before any of it is written."""
        if len(packed.infolist()) > MOST_FILES:
            raise _unusable(archive, f"it has more than {MOST_FILES:,} files")
        members = {m: _parts(m.filename) for m in packed.infolist() if m.filename[-1:] not in "/\\"}
        members = {
            member: parts
            for member, parts in members.items()
            if not any(part.startswith(".") or part == "__MACOSX" for part in parts)
        }
        if not members:
            raise _unusable(archive, "it holds no files")
        # The other methods have no bound on the memory that one block may take.
        if any(
            m.flag_bits & 1 or m.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for m in members
        ):
            raise _unusable(archive, "it has a password, or is packed in a rare way")
        total = sum(member.file_size + BLOCK * len(parts) for member, parts in members.items())
        most = min(max(MOST_GROWTH * archive.stat().st_size, ALWAYS_UNPACKED), MOST_UNPACKED)
        if total > most:
            raise _unusable(
                archive, f"it would grow to {size(total)}, over its limit of {size(most)}"
            )
        self._room(archive.name, total)
        return members

    def _room(self, name: str, needed: int) -> int:
        if needed > (room := max(shutil.disk_usage(self.folder).free - SPARE_DISK, 0)):
            raise _no_room(name, room)
        return room


def _parts(name: str) -> list[str]:
    parts = [part for part in re.split(r"[/\\]", name) if part != "."]
    fits = all(0 < len(part.encode(errors="replace")) <= LONGEST_PART for part in parts)
    if not (fits and 0 < len(parts) <= DEEPEST) or ".." in parts or "\0" in name:
        raise EyecatchError(
            f"{name!r:.200} can't name an uploaded file.",
            f'Use a name of up to {LONGEST_PART} bytes, with no ".." or leading "/".',
        )
    return parts


def _first_two(folder: Path) -> list[Path]:
    return list(islice((path for path in folder.iterdir() if not path.name.startswith(".")), 2))


def _unusable(archive: Path, cause: str) -> EyecatchError:
    return EyecatchError(
        f"{archive.name} can't be unpacked: {cause}.",
        "Pack it again as a plain zip with names in UTF-8, or unpack it on the server.",
    )


def _no_room(name: str, room: int) -> EyecatchError:
    return EyecatchError(
        f"{name} needs more than the {size(room)} that the workspace's disk can spare.",
        "Make room there, or give a path on another disk.",
    )


def clear_unused(home: Workspace) -> None:
    """Remove the uploads that are a week old, and that no dataset and no job in the list names."""
    old = [f for f in home.uploads.glob("*/") if f.stat().st_mtime < time.time() - KEPT_SECONDS]
    if not old:
        return
    with open_store(home) as store:
        texts = [" ".join(job.command) for job in store.jobs()]
    specs = [home.uploads / id / SPEC for id in ID.findall(" ".join(texts))]
    records = [*filter(Path.exists, specs), *home.datasets.glob("*/*/dataset.json")]
    texts += [path.read_text(encoding="utf-8") for path in records]
    used = set(ID.findall(" ".join(texts)))
    for folder in old:
        if ID.fullmatch(folder.name) and folder.name not in used:
            shutil.rmtree(folder, ignore_errors=True)
