"""Time one user's 500 candidates, in Python and over HTTP, and load the server through a swap."""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import torch
from peers import CarefulDicm
from workloads import WORKSPACE, export_for_peers, movielens

import eyecatch
from eyecatch.data import Dataset
from eyecatch.training.process import reused_memory

CANDIDATES, HISTORY, CONNECTIONS = 500, 50, 32
TOKEN = "a-token-for-the-benchmark"


def milliseconds(call: Callable[[], object], times: int) -> np.ndarray:
    taken = []
    for _ in range(times + 5):
        start = time.perf_counter()
        call()
        taken.append(time.perf_counter() - start)
    return np.array(taken[5:]) * 1e3


def questions(dataset: Dataset, count: int) -> list[dict]:
    """Draw users who have a full history, and candidates for each."""
    users, items, random = *dataset.featurizer.catalogues, np.random.default_rng(0)
    full = np.flatnonzero(np.diff(dataset.train.histories.offsets) >= HISTORY)
    return [
        {
            "user": user,
            "items": items.ids.lookup(1 + random.permutation(items.size - 1)[:CANDIDATES]),
        }
        for user in users.ids.lookup(random.choice(full, count))
    ]


def in_python(dataset: Dataset, bundles: dict[str, Path], asked: dict, folder: Path) -> None:
    """The baseline gets its batch ready-made. Ours starts from ids as text."""
    export_for_peers(dataset, 1, folder)
    baseline, (users, items) = CarefulDicm(folder).eval(), dataset.featurizer.catalogues
    [user], histories = users.ids.indices([asked["user"]]), dataset.train.histories
    history = torch.tensor(histories.items[: histories.offsets[user + 1]][-HISTORY:]).long()
    candidates = torch.from_numpy(items.ids.indices(asked["items"]))
    batch = baseline.prepare(
        torch.full((CANDIDATES,), user), candidates, history.repeat(CANDIDATES, 1)
    )
    calls = {"careful baseline": torch.inference_mode()(lambda: baseline(*batch))}
    for name, bundle in bundles.items():
        calls[name] = lambda model=eyecatch.load_model(bundle): model.score_items(**asked)  # noqa: B008
    for title, memory in (("default allocator", nullcontext), ("as in serve", reused_memory)):
        with memory():
            rounds = [
                [np.median(milliseconds(call, 50)) for call in calls.values()] for _ in range(7)
            ]
        medians = dict(zip(calls, np.median(rounds, axis=0), strict=True))
        for name, taken in medians.items():
            print(
                f"  {title:19}{name:17}{taken:6.2f} ms  {medians['careful baseline'] / taken:.1f}x"
            )


@contextmanager
def server(bundle: Path) -> Iterator[tuple[psutil.Process, int]]:
    command = [sys.executable, "-m", "eyecatch", "serve", bundle, "--port", "0", "--token", TOKEN]
    with psutil.Popen([*command, "--json"], stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(b"".join(process.stdout.readline() for _ in range(4)))["url"]
            yield process, int(url.rpartition(":")[2])
        finally:
            process.terminate()


def request(path: str, body: object) -> bytes:
    content = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    return head.encode() + content


async def connection(port: int, requests: list[bytes], until: float) -> list[tuple[int, float]]:
    """Send requests in turn, at least one, and return each one's status and milliseconds.

    A client this bare leaves the two cores to the server.
    """
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answers = []
    while not answers or time.perf_counter() < until:
        start = time.perf_counter()
        writer.write(requests[len(answers) % len(requests)])
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
        answers.append((int(head.split()[1]), (time.perf_counter() - start) * 1e3))
    writer.close()
    return answers


def describe(answers: list[tuple[int, float]]) -> str:
    p50, p99 = np.percentile([taken for _, taken in answers], [50, 99])
    return f"p50 {p50:.2f} ms, p99 {p99:.2f} ms, statuses {dict(Counter(s for s, _ in answers))}"


async def load(
    process: psutil.Process, port: int, asked: list[dict], swap: Path, seconds: int
) -> None:
    """Eight in ten requests score, one recommends and one posts a click."""
    requests = [request("/score", each) for each in asked]
    for place in range(0, len(asked), 10):
        user, items = asked[place].values()
        requests[place] = request("/recommend", {"user": user})
        requests[place + 5] = request("/events", {"events": [{"user": user, "item": items[0]}]})
    until = time.perf_counter() + seconds
    turns = (requests[n * 3 :] + requests[: n * 3] for n in range(CONNECTIONS))
    clients = asyncio.gather(*(connection(port, each, until) for each in turns))
    memory = []
    for tick in range(1, 12):
        await asyncio.sleep(until - seconds * (1 - tick / 12) - time.perf_counter())
        memory.append(round((process.memory_info().rss - process.memory_info().shared) / 2**20))
        if tick == 6:
            swapped = asyncio.create_task(
                connection(port, [request("/swap", {"bundle": str(swap)})], 0)
            )
    answers = [answer for each in await clients for answer in each]
    print(f"  {len(answers) / seconds:,.0f} a second, {describe(answers)}")
    print(f"  the swap's status and milliseconds: {await swapped}")
    print(f"  MiB at each twelfth of the time: {memory}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="of load")
    seconds, dataset = parser.parse_args().seconds, movielens()
    asked = questions(dataset, 200)
    with TemporaryDirectory() as name:
        bundles = {model: Path(name) / model for model in ("dicm", "din")}
        for model, folder in (*bundles.items(), ("dicm", newer := Path(name) / "newer")):
            run = eyecatch.train(dataset, model, settings={"max_steps": 80}).run
            eyecatch.export(run, folder, encoders=False, workspace=WORKSPACE)
            eyecatch.remove_run(run, workspace=WORKSPACE)
        print("In Python")
        in_python(dataset, bundles, asked[0], Path(name) / "baseline")
        print("Over HTTP, from one connection")
        for model, bundle in bundles.items():
            with server(bundle) as (_, port):
                requests = [request("/score", each) for each in asked]
                answers = asyncio.run(connection(port, requests, time.perf_counter() + 8))
                print(f"  {model:5}{describe(answers[20:])}")
        print(f"dicm, from {CONNECTIONS} connections")
        with server(bundles["dicm"]) as (process, port):
            asyncio.run(load(process, port, asked, newer, seconds))


if __name__ == "__main__":
    main()
