"""Noticing that a rank has died, frozen or been cut off, and ending this one because of it."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from torch.distributed import Store

from eyecatch.ranks.exchange import Exchange
from eyecatch.ranks.failure import Failure
from eyecatch.ranks.meeting import name_ranks

BEAT_SECONDS = 0.5
MISSED_BEATS = 4
PATIENCE = 10
"""A living rank may keep the others waiting for this many timeouts, as when it saves."""
FUSE_SECONDS = 5
FAILURE = "failure"


class Watch:
    """Each rank writes a heartbeat into the store and reads the others'.

    A rank that waits for another can't be interrupted, so a failure ends the process from a
    thread: `leave` is given the failure, and must not return. A rank with no launcher to kill it
    when it freezes has a fuse.
    """

    def __init__(
        self,
        exchange: Exchange,
        timeout: float,
        leave: Callable[[Failure], NoReturn],
        light_fuse: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        self.exchange, self.timeout, self.leave = exchange, timeout, leave
        self._store: Store | None = None
        self._light_fuse, self._ending, self._closed = (
            light_fuse,
            threading.Lock(),
            threading.Event(),
        )
        self._light_fuse(PATIENCE * timeout + FUSE_SECONDS)
        self._beats: dict[int, str] = {}
        self._heard: dict[int, float] = {}
        self._awake_since = 0.0
        self._broken: tuple[float, RuntimeError] | None = None
        # The store may block for ever, so the thread that talks to it isn't the one that judges.
        self._threads = [threading.Thread(target=f, daemon=True) for f in (self._beat, self._judge)]
        exchange.on_broken = self._wait_for_verdict

    def start(self, store: Store) -> None:
        """Begin, once all ranks have met in `store`."""
        self._store = store.clone()  # type: ignore[attr-defined]
        self._heard = dict.fromkeys(range(self.exchange.ranks), time.monotonic())
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()
        self._light_fuse(0)

    def end(self, message: str, *, mistake: bool = False) -> NoReturn:
        """End all ranks. Of several failures, the first to reach the store is the one told."""
        self._ending.acquire()
        failures = [Failure(message=message, mistake=mistake, witness=self.exchange.rank)]
        posting = threading.Thread(target=self._post, args=[failures], daemon=True)
        posting.start()
        posting.join(MISSED_BEATS * BEAT_SECONDS)
        failure = failures[-1]
        if not failure.mistake:
            with suppress(OSError):
                message = self.exchange.last_words(failure.message)
                failure = failure.model_copy(update={"message": message})
        self.leave(failure)

    def _post(self, failures: list[Failure]) -> None:
        with suppress(RuntimeError):
            if self._store:
                first = self._store.compare_set(FAILURE, "", failures[0].model_dump_json())
                failures.append(Failure.model_validate_json(first))

    def _wait_for_verdict(self, error: RuntimeError) -> None:
        """A closed connection is seldom the cause. Whose heartbeat stops will tell what is."""
        self._broken = time.monotonic(), error
        self._threads[1].join()

    def _beat(self) -> None:
        assert self._store
        store, exchange = self._store, self.exchange
        keys = {f"beat/{rank}": rank for rank in range(exchange.ranks)}
        started: list[str] = []
        while not self._closed.is_set():
            with suppress(RuntimeError):
                beat = f"{exchange.calls} {time.monotonic():.1f} {socket.gethostname()}"
                store.set(f"beat/{exchange.rank}", beat)
                if store.check([FAILURE]):
                    self.end("")
                if len(started) < len(keys):
                    started = [key for key in keys if store.check([key])]
                for key, value in zip(started, store.multi_get(started), strict=True):
                    if self._beats.get(rank := keys[key]) != (beat := value.decode()):
                        self._beats[rank], self._heard[rank] = beat, time.monotonic()
            self._closed.wait(BEAT_SECONDS)

    def _judge(self) -> None:
        now = time.monotonic()
        while not self._closed.wait(BEAT_SECONDS / 2):
            before, now = now, time.monotonic()
            if now - before > 2 * BEAT_SECONDS:
                # This rank was paused itself, as by Ctrl-Z, so it can't tell who else was silent.
                self._awake_since = now
            self._light_fuse(self.timeout + FUSE_SECONDS)
            if verdict := self._verdict(now):
                self.end(verdict)

    def _verdict(self, now: float) -> str | None:
        exchange, brief = self.exchange, MISSED_BEATS * BEAT_SECONDS
        broken = self._broken if self._broken and now - self._broken[0] > brief else None
        silent = [rank for rank, heard in self._heard.items() if now - heard > brief]
        if broken or now - max(min(self._heard.values()), self._awake_since) > self.timeout:
            if exchange.rank in silent:
                return f"{self._name([exchange.rank])} lost contact with the machine of rank 0."
            if silent and broken:
                return f"{self._name(silent)} died."
            if silent:
                return f"{self._name(silent)} froze or was cut off: no sign for {self.timeout:g} s."
        if broken:
            return f"a connection of {self._name([exchange.rank])} failed: {broken[1]}"
        waited = now - max(exchange.waiting_since or now, self._awake_since)
        if waited > (patience := PATIENCE * self.timeout):
            calls = {rank: int(beat.split()[0]) for rank, beat in self._beats.items()}
            if behind := sorted(rank for rank in calls if calls[rank] < max(calls.values())):
                return f"{self._name(behind)} hung, and kept the others waiting {patience:g} s."
            return f"no data got through to {self._name([exchange.rank])} for {patience:g} s."
        return None

    def _name(self, ranks: list[int]) -> str:
        hosts = {self._beats[rank].split()[-1] for rank in ranks if rank in self._beats}
        return name_ranks(ranks) + (f" on {', '.join(sorted(hosts))}" if hosts else "")
