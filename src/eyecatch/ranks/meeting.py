"""How ranks find each other, also when `torchrun` has restarted them."""

import os
import socket
import time
import uuid
from collections.abc import Iterator

import psutil
from torch.distributed import PrefixStore, Store

from eyecatch.errors import RankFailure

POLL_SECONDS = 0.02


def meet(store: Store, rank: int, ranks: int, patience: float) -> Store:
    """Wait until all ranks are there, and return a part of `store` that only they use.

    `torchrun` keeps one store through all restarts, with the addresses of dead ranks still in it,
    and its machines don't count restarts alike. So each rank asks the living leader for a name.
    """
    name = uuid.uuid4().hex
    if rank:
        store.set(f"eyecatch/hello/{rank}", name)
        for _ in _polls(patience):
            if store.check([f"eyecatch/welcome/{name}"]):
                name = store.get(f"eyecatch/welcome/{name}").decode()
                store.set(f"eyecatch/{name}/here/{rank}", "")
                break
        else:
            raise _absent([0], patience)
    missing = list(range(1, ranks))
    for _ in _polls(patience):
        missing = [other for other in missing if not store.check([f"eyecatch/{name}/here/{other}"])]
        if not missing:
            return PrefixStore(f"eyecatch/{name}", store)
        for other in [] if rank else missing:
            if store.check([f"eyecatch/hello/{other}"]):
                store.set(f"eyecatch/welcome/{store.get(f'eyecatch/hello/{other}').decode()}", name)
    raise _absent(missing, patience)


def choose_interface(address: str) -> None:
    """Listen on the interface that leads to `address`, unless the user chose one.

    Left to itself, gloo goes by the host's name, which many systems resolve to loopback.
    """
    family, kind, _, _, target = socket.getaddrinfo(address, 9, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        # Connecting a datagram socket only picks a route. Nothing is sent.
        probe.connect(target)
        own = probe.getsockname()[0]
    for interface, addresses in psutil.net_if_addrs().items():
        if own in (each.address for each in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", interface)


def name_ranks(ranks: list[int]) -> str:
    return f"rank{'s' * (len(ranks) > 1)} {', '.join(map(str, ranks))}"


def _polls(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL_SECONDS)


def _absent(ranks: list[int], patience: float) -> RankFailure:
    return RankFailure(
        f"{name_ranks(ranks)} didn't start within {patience:g} s.",
        "Check that each can start, and that all have the same command.",
    )
