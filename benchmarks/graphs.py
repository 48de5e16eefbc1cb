"""Time extracted graphs beside eager code and plain `torch.compile`."""

import io
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from itertools import cycle
from statistics import geometric_mean, median

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm
from workloads import frappe, movielens, run_parts

from eyecatch import graph
from eyecatch.models import parse_settings
from eyecatch.ranks.exchange import Exchange
from eyecatch.training import ClickTask
from eyecatch.training.process import reused_memory

ROUNDS, SECONDS = 9, 0.25
ROUND_TRIP = 0.004

Step = Callable[[], object]
Wrap = Callable[[Callable], Callable]


def mlp(wrap: Wrap, talk: bool = True) -> Step:
    """Forward and backward through 8 layers of 2,048 by 128, with a print after each."""
    x = torch.randn(2048, 128)
    weights = [(torch.randn(128, 128) / 11).requires_grad_() for _ in range(8)]

    @wrap
    def loss(h: Tensor) -> Tensor:
        for layer, weight in enumerate(weights):
            h = h + gelu(layer_norm(h, (128,)) @ weight, approximate="tanh")
            if talk:
                print(f"layer {layer}: {h[0].mean():.3f}")
        return h.square().mean()

    return lambda: torch.autograd.grad(loss(x), weights)


def elementwise(wrap: Wrap, talk: bool = True) -> Step:
    """Twelve operations over a million numbers, with a print in the middle."""
    x, y = torch.randn(2, 1 << 20)

    @wrap
    def step(x: Tensor, y: Tensor) -> Tensor:
        h = (x * y + 1).sigmoid() * x - y.abs()
        if talk:
            print(h[0])
        return (h * h + x).relu().sqrt() * 0.5 + h

    return lambda: step(x, y)


def recurrent(wrap: Wrap, talk: bool = True) -> Step:
    """An LSTM cell 64 wide, over 32 steps of 256 rows, with a print at every eighth."""
    xs, weight = torch.randn(32, 256, 256), torch.randn(64, 256) / 8

    @wrap
    def step(xs: Tensor) -> Tensor:
        h = cell = xs.new_zeros(256, 64)
        for place, x in enumerate(xs):
            enter, keep, leave, new = (x + h @ weight).chunk(4, dim=1)
            cell = keep.sigmoid() * cell + enter.sigmoid() * new.tanh()
            h = leave.sigmoid() * cell.tanh()
            if talk and place % 8 == 7:
                print(f"step {place}: {h[0, 0]:.3f}")
        return h

    return lambda: step(xs)


def fetch_and_push(wrap: Wrap) -> Step:
    """Train a net beside a table on the host, which is 4 ms away in each direction."""
    table, ids, x = (
        torch.randn(100_000, 64),
        torch.randint(100_000, (1024,)),
        torch.randn(1024, 256),
    )
    weights = [(torch.randn(256, width) / 16).requires_grad_() for width in (256, 256, 256, 64)]

    def push(gradient: Tensor, ids: Tensor) -> None:
        time.sleep(ROUND_TRIP)
        table.index_add_(0, ids, gradient, alpha=-0.01)

    @graph.host(out=graph.tensor(1024, 64), backward=push)
    def fetch(ids: Tensor) -> Tensor:
        time.sleep(ROUND_TRIP)
        return table[ids]

    @wrap
    def loss(ids: Tensor, h: Tensor) -> Tensor:
        rows = fetch(ids)
        for weight in weights:
            h = (h @ weight).relu()
        return (h * rows).sum(1).square().mean()

    return lambda: loss(ids, x).backward()


def tiny(wrap: Wrap) -> Step:
    """A 4 by 4 product and a print."""
    x = torch.randn(4, 4)

    @wrap
    def step(x: Tensor) -> Tensor:
        h = x @ x
        print(h)
        return h + 1

    return lambda: step(x)


def race(steps: dict[str, Step]) -> tuple[dict[str, float], dict[str, float]]:
    """Return each one's median milliseconds, over rounds taken in turn, and its first call's."""
    times, firsts = {name: [] for name in steps}, {}
    # Under the default allocator, page faults on its temporaries would flatter us beside eager.
    with redirect_stdout(io.StringIO()), reused_memory():
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            firsts[name] = time.perf_counter() - start
        for _ in range(ROUNDS):
            for name, step in steps.items():
                calls, start = 0, time.perf_counter()
                while (taken := time.perf_counter() - start) < SECONDS:
                    step()
                    calls += 1
                times[name].append(taken / calls * 1e3)
    return {name: median(each) for name, each in times.items()}, firsts


def functions() -> None:
    """The four workloads, and a tiny one."""
    ratios = []
    for work in (mlp, elementwise, recurrent, fetch_and_push, tiny):
        wraps = {
            "eager": lambda step: step,
            "torch.compile": torch.compile,
            "extract": graph.extract,
        }
        steps = {name: work(wrap) for name, wrap in wraps.items()}
        if work in (mlp, elementwise, recurrent):
            steps["no prints"] = work(graph.extract, talk=False)
        times, firsts = race(steps)
        ratios.append(times["eager"] / times["extract"])
        print(
            f"  {work.__name__:15}", *(f"{name} {ms:.3f} ms," for name, ms in times.items()), end=""
        )
        cost = (
            f", prints {times['extract'] / times['no prints'] - 1:+.1%}"
            if steps.get("no prints")
            else ""
        )
        print(f" {ratios[-1]:.2f}x{cost}, first call {firsts['extract']:.1f} s", flush=True)
    print(f"  Geometric mean of the four: {geometric_mean(ratios[:4]):.2f}x")


def training() -> None:
    """Whole steps of the built-in models, once every version has been compiled."""
    for model, dataset in (("din", movielens()), ("dcn", frappe())):
        steps, starts = {}, {}
        for mode in ("eager", "extracted"):
            task = ClickTask(dataset, model, parse_settings(model, {"graph": mode}), 0, Exchange())
            batches, start = list(task.batches(0, 0))[:-1], time.perf_counter()
            for batch in batches:
                task.learn(batch, 1)
            starts[mode], turns = time.perf_counter() - start, cycle(batches)
            steps[mode] = lambda task=task, turns=turns: task.learn(next(turns), 1)
        times, _ = race(steps)
        print(
            f"  {model}:",
            *(f"{m} {ms:.2f} ms, first epoch {starts[m]:.1f} s;" for m, ms in times.items()),
        )


if __name__ == "__main__":
    run_parts(__doc__, functions, training)
