"""Time logging points and reading curves, beside TensorBoard."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.backend.event_processing.data_ingester import DEFAULT_TENSOR_SIZE_GUIDANCE
from tensorboard.context import RequestContext
from torch.utils.tensorboard import SummaryWriter

import eyecatch

RUNS, POINTS, SHOWN, ROUNDS = 10, 200_000, 1000, 7
SPIKE = 100.0


def cpu_time_a_point(log: Callable, close: Callable, values: list[float]) -> float:
    """Count all threads, and the closing, since TensorBoard writes in the background."""
    start = time.process_time()
    for step, value in enumerate(values):
        log("loss", value, step)
    close()
    return (time.process_time() - start) / len(values)


def write(folder: Path) -> None:
    random, costs = np.random.default_rng(0), []
    for number in range(RUNS):
        values = random.random(POINTS)
        values[random.integers(POINTS)] = SPIKE
        run = eyecatch.start_run(f"{number}", workspace=folder)
        ours = cpu_time_a_point(run.scalar, run.finish, values.tolist())
        writer = SummaryWriter(folder / "events" / f"{number}")
        costs.append((ours, cpu_time_a_point(writer.add_scalar, writer.close, values.tolist())))
    ours, theirs = (median(each) * 1e6 for each in zip(*costs, strict=True))
    print(f"logging: {ours:.2f} us a point against {theirs:.1f}: {theirs / ours:.1f}x")


def timed(read: Callable[[], list[float]]) -> tuple[float, int]:
    """Return the median milliseconds, and how many runs' spikes were shown."""
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        peaks = read()
        seconds.append(time.perf_counter() - start)
    return median(seconds) * 1e3, peaks.count(SPIKE)


def read(folder: Path) -> None:
    def ours() -> list[float]:
        runs = (eyecatch.open_run(f"{number}", workspace=folder) for number in range(RUNS))
        return [run.curves.buckets("loss", SHOWN)["max"].max() for run in runs]

    start = time.perf_counter()
    loaded = plugin_event_multiplexer.EventMultiplexer(
        tensor_size_guidance=DEFAULT_TENSOR_SIZE_GUIDANCE
    )
    loaded.AddRunsFromDirectory(str(folder / "events")).Reload()
    loading = time.perf_counter() - start
    provider = data_provider.MultiplexerDataProvider(loaded, str(folder / "events"))

    def theirs() -> list[float]:
        query = {"experiment_id": "", "plugin_name": "scalars", "downsample": SHOWN}
        runs = provider.read_scalars(RequestContext(), **query).values()
        return [max(point.value for point in run["loss"]) for run in runs]

    print("reading: {:.1f} ms from the files, with {} spikes kept".format(*timed(ours)))
    print(
        "  TensorBoard: {:.1f} ms from memory, with {} spikes kept".format(*timed(theirs)), end=""
    )
    print(f", after {loading:.1f} s of loading")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        read(Path(scratch))
