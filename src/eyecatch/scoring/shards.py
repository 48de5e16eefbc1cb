"""Named tensors on disk, in a shard for each rank, which any number of ranks can read.

Row `i` of a divided tensor is row `i // ranks` of shard `i % ranks`. Rank 0's shard also has the
tensors that every rank has a copy of, and names the other shards. Only rank 0 touches the files,
so machines need no shared disk.
"""

import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save, save_file
from torch import Tensor

from eyecatch.ranks.exchange import Exchange
from eyecatch.workspace import replacing

KIND = "saved weights"
ZEROS = -1

Choose = Callable[[str, int], NDArray[np.int64] | slice | None]
"""For a divided tensor's name and length: the rows to read, `ZEROS` for a blank, or `None`."""


class Holdings(NamedTuple):
    """One rank's tensors."""

    copied: dict[str, Tensor]
    """The same on every rank."""
    divided: dict[str, Tensor]
    """Its rows `rank::ranks`."""


class _Index(BaseModel):
    divided: list[str]
    shards: list[str]
    note: Any


def with_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def under_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Undo `with_prefix`, leaving out all other names."""
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def save_shards(path: Path | None, held: Holdings, exchange: Exchange, note: Any = None) -> None:
    """Replace what `path` holds in one step. Only the leader has a path."""
    if path is None:
        exchange.send(save(held.divided), 0, KIND)
        return
    token = uuid.uuid4().hex[:8]
    shards = [f"{path.stem}.{token}.{rank}{path.suffix}" for rank in range(1, exchange.ranks)]
    for rank, name in enumerate(shards, 1):
        with replacing(path.with_name(name)) as draft:
            draft.write_bytes(exchange.receive(rank))
    index = _Index(divided=list(held.divided), shards=shards, note=note)
    with replacing(path) as draft:
        try:
            save_file(held.copied | held.divided, draft, {"index": index.model_dump_json()})
        except SafetensorError as error:
            raise OSError(f"{path}: {error}") from error
        # safetensors makes its file private, which would shut colleagues out of a workspace.
        draft.chmod(path.parent.stat().st_mode & 0o666)
    for shard in path.parent.glob(f"{path.stem}.*{path.suffix}"):
        if shard.name not in shards:
            shard.unlink()


def load_shards(
    path: Path | None, exchange: Exchange, choose: Choose = lambda name, rows: slice(None)
) -> tuple[dict[str, Tensor], Any]:
    """Return this rank's tensors, on the CPU, and the note. Only the leader has a path."""
    if path is None:
        return load(exchange.receive(0)), exchange.announce(None)
    index, shards = _map_shards(path)
    copied = {name: tensor for name, tensor in shards[0].items() if name not in index.divided}
    parts = {name: [shard[name] for shard in shards] for name in index.divided}
    chosen = {name: choose(name, sum(map(len, each))) for name, each in parts.items()}
    for rank in reversed(range(exchange.ranks)):
        tensors = dict(copied)
        for name, rows in chosen.items():
            if rows is not None:
                tensors[name] = _take(parts[name], rows, slice(rank, None, exchange.ranks))
        if rank:
            exchange.send(save(tensors), rank, KIND)
    return tensors, exchange.announce(index.note)


def _map_shards(path: Path) -> tuple[_Index, list[dict[str, Tensor]]]:
    while True:
        inode = path.stat().st_ino
        with ExitStack() as files:
            first = files.enter_context(safe_open(path, "pt"))
            index = _Index.model_validate_json(first.metadata()["index"])
            try:
                rest = [files.enter_context(safe_open(path.parent / n, "pt")) for n in index.shards]
            except FileNotFoundError:
                # A run that is still training may have just saved newer ones.
                if path.stat().st_ino == inode:
                    raise
            else:
                return index, [{n: f.get_tensor(n) for n in list(f.keys())} for f in (first, *rest)]


def _take(parts: list[Tensor], rows: NDArray[np.int64] | slice, own: slice) -> Tensor:
    if isinstance(rows, slice):
        if len(parts) == 1:
            return parts[0][rows][own].contiguous()
        span = range(sum(map(len, parts)))[rows][own]
        wanted = torch.arange(len(span)) * span.step + span.start
    else:
        wanted = torch.from_numpy(rows[own])
    taken, homes = parts[0].new_zeros(len(wanted), *parts[0].shape[1:]), wanted % len(parts)
    for home, part in enumerate(parts):
        here = (homes == home) & (wanted != ZEROS)
        taken[here] = part[wanted[here] // len(parts)]
    return taken
