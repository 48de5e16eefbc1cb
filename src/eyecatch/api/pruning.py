"""Freeing the space that daily updates use up."""

from collections import Counter
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from eyecatch import data, tracking
from eyecatch.data.registry import version_folders
from eyecatch.errors import EyecatchError
from eyecatch.jobs import open_store
from eyecatch.tracking import Run, RunRecord
from eyecatch.workspace import Folder, Workspace


class Pruned(BaseModel):
    """What `prune` removed, and what it had to keep."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    versions: list[str] = []
    checkpoints: list[str] = []
    """The runs that lost theirs, and can't be resumed."""
    weights: list[str] = []
    """The runs that lost theirs, and can't score."""
    needed: dict[str, list[str]] = {}
    """The old versions that stay, each with the runs and jobs that need it."""
    bytes: int = 0


def prune(
    dataset: str,
    *,
    keep: int = 2,
    weights: bool = False,
    dry_run: bool = False,
    workspace: Folder = None,
) -> Pruned:
    """Remove all but a dataset's `keep` newest versions, and the checkpoints of runs on them.

    A version stays while a run on it is training or has weights. With `weights`, those go too,
    but for each model's newest run and refit, and those that a refit or an unfinished run rests on.
    A queued or running job keeps its version, its run, and the run that it starts from.
    """
    home = Workspace.locate(workspace)
    if keep < 1 or "@" in dataset:
        raise EyecatchError(
            "prune keeps the newest versions of a dataset.",
            'Give its name alone, and keep 1 or more. "eyecatch data remove" takes a version.',
        )
    newest = data.open_any_dataset(dataset, home)
    folders = version_folders(newest.folder.parent)
    old = {f"{newest.name}@{folder.name}": folder for folder in folders[:-keep]}
    records = [r for r in tracking.list_runs(home) if r.model and r.dataset_name == newest.name]
    spared = _spared(records, old) if weights else {record.name for record in records}
    done, sizes = Pruned(), []
    with open_store(home) as store:
        jobs = store.jobs("queued", "running")
    spared |= {str(job.settings.get("warm_start", "")) for job in jobs}
    for job in jobs:
        if job.dataset in old:
            done.needed.setdefault(str(job.dataset), []).append(job.title)
    # A preempted run isn't claimed, but its job will want the checkpoint.
    pending = {job.run for job in jobs if job.dataset in old}
    for record in records:
        if record.dataset in old and record.name not in pending:
            run = tracking.open_run(record.name, home)
            sizes += _prune_run(run, record, done, record.name in spared, dry_run)
    done.versions = [ref for ref in old if ref not in done.needed]
    done.bytes = sum(sizes) + _freed(p for ref in done.versions for p in old[ref].rglob("*"))
    for ref in [] if dry_run else done.versions:
        data.remove_dataset(ref, home)
    return done


def _spared(records: list[RunRecord], old: Container[str | None]) -> set[str]:
    """Name the runs that tomorrow's update or today's serving may rest on, however old."""
    done = [record for record in records if record.state == "done"]
    done.sort(key=lambda record: int(str(record.dataset).partition("@")[2]))
    newest = {(record.model, record.refit): record for record in done}.values()
    going = [
        r for r in records if r.state == "running" or (r.state != "done" and r.dataset not in old)
    ]
    children = going + [record for record in newest if record.refit]
    return {record.name for record in newest} | {record.warm_start or "" for record in children}


def _prune_run(run: Run, record: RunRecord, done: Pruned, spare: bool, dry_run: bool) -> list[int]:
    """Note in `done` what a run loses and whether it still needs its version. Return sizes."""
    sizes: list[int] = []
    needs = True
    # A run that is training can't be claimed, and is left alone.
    with suppress(EyecatchError), run.claimed() as record:
        goes = [(run.checkpoint, done.checkpoints)] + [(run.weights, done.weights)] * (not spare)
        needs = spare and run.weights.exists()
        if not dry_run and not (needs and record.state == "done"):
            run.update(pruned=True)
        for saved, losers in goes:
            if shards := run.shards(saved):
                losers.append(record.name)
                sizes.append(_freed(file for each in shards for file in (each, *each.glob("*"))))
                if not dry_run:
                    run.drop(saved)
    if needs:
        done.needed.setdefault(str(record.dataset), []).append(record.name)
    return sizes


def _freed(paths: Iterable[Path]) -> int:
    """Add up the files that nothing else links to."""
    files = [path.stat() for path in paths if path.is_file()]
    links = Counter(file.st_ino for file in files)
    return sum({f.st_ino: f.st_size for f in files if links[f.st_ino] == f.st_nlink}.values())
