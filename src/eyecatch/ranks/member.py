"""One rank's life, whether `launcher` or `torchrun` started it."""

import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn

import torch.distributed as dist

from eyecatch.errors import EyecatchError, Interrupted, RankFailure
from eyecatch.progress import print_error, stderr
from eyecatch.ranks.exchange import Exchange
from eyecatch.ranks.failure import Failure
from eyecatch.ranks.fuse import Fuse
from eyecatch.ranks.launcher import Brief, Outcome, outcome_path
from eyecatch.ranks.meeting import choose_interface, meet
from eyecatch.ranks.watch import BEAT_SECONDS, PATIENCE, Watch
from eyecatch.workspace import replacing

Work = Callable[[Any, Exchange], Any]


def serve_torchrun(work: Work, argument: Any, timeout: float) -> Any:
    """Be the rank that the environment names. A failure is printed, and ends the process."""
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    exchange = Exchange(rank, ranks, int(os.environ.get("LOCAL_RANK", 0)))
    first = rank - exchange.local_rank
    neighbours = range(first, first + int(os.environ.get("LOCAL_WORLD_SIZE", 1)))

    def leave(failure: Failure) -> NoReturn:
        if rank == (failure.witness if failure.witness in neighbours else first):
            print_error(failure.message)
        # Once a rank ends, torchrun stops its neighbours and the store. All must hear first.
        time.sleep(3 * BEAT_SECONDS)
        os._exit(failure.error().status)

    def open_store() -> dist.Store:
        choose_interface(os.environ["MASTER_ADDR"])
        store: dist.Store
        store, _, _ = next(dist.rendezvous("env://", timeout=timedelta(seconds=PATIENCE * timeout)))
        return store

    return _serve(work, argument, Watch(exchange, timeout, leave, Fuse().light), open_store)


def serve_launcher(folder: Path, rank: int) -> None:
    """Be one of the ranks that `launch` started, and leave it the outcome in `folder`."""
    brief = Brief.model_validate_json(sys.stdin.readline())

    def leave(outcome: Outcome) -> NoReturn:
        try:
            with replacing(outcome_path(folder, rank)) as draft:
                draft.write_text(outcome.model_dump_json(), encoding="utf-8")
        except OSError:
            # The disk is full, or the launcher is gone. This is all that can still be said.
            if outcome.failure and not rank:
                print_error(outcome.failure.message)
        finally:
            os._exit(outcome.failure is not None)

    def listen() -> None:
        watch.end(sys.stdin.readline().strip() or "the command that started the ranks was killed.")

    exchange = Exchange(rank, brief.ranks, local_rank=rank)
    watch = Watch(exchange, brief.timeout, lambda failure: leave(Outcome(failure=failure)))
    threading.Thread(target=listen, daemon=True).start()
    work, store = resolve_name(brief.work), str(folder / "store")
    try:
        leave(Outcome(result=_serve(work, brief.argument, watch, lambda: dist.FileStore(store))))
    except Interrupted as stop:
        leave(Outcome(interrupted=(stop.run, stop.step)))


def _serve(work: Work, argument: Any, watch: Watch, open_store: Callable[[], dist.Store]) -> Any:
    exchange, patience = watch.exchange, PATIENCE * watch.timeout
    who = f"rank {exchange.rank} on {socket.gethostname()}"
    stderr.quiet = not exchange.leads
    try:
        store = meet(open_store(), exchange.rank, exchange.ranks, patience)
        watch.start(store)
        # The watch knows better who is to blame, so gloo's own limit is only the last resort.
        exchange.limit = limit = timedelta(seconds=2 * patience)
        with _polite_threads():
            dist.init_process_group(
                "gloo", store=store, rank=exchange.rank, world_size=exchange.ranks, timeout=limit
            )
        return work(argument, exchange)
    except EyecatchError as error:
        message = str(error) if exchange.leads else f"{who}: {error}"
        watch.end(message, mistake=not isinstance(error, RankFailure))
    except Exception as error:
        if not isinstance(error, OSError | dist.DistError):
            traceback.print_exc()
        watch.end(f"{who} failed: {error}")
    finally:
        watch.close()
        stderr.quiet = False
        if dist.is_initialized():
            dist.destroy_process_group()


@contextmanager
def _polite_threads() -> Iterator[None]:
    """Keep threads that start in the block from taking the core of a thread that wakes them.

    gloo's socket thread spins on a lock that its waker holds, which with no core to spare stalls
    an exchange for a whole time slice.
    """
    if sys.platform != "linux" or os.sched_getscheduler(0) != os.SCHED_OTHER:
        yield
        return
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


if __name__ == "__main__":
    serve_launcher(Path(sys.argv[1]), int(sys.argv[2]))
