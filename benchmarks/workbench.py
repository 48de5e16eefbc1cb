"""The web workbench: its start beside TensorBoard's, and the time until a page is drawn."""

import compileall
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

import eyecatch
from eyecatch.api.demo.shop import write_shop
from eyecatch.tracking import Curves

ROUNDS = 3
TOKEN = "the-benchmark-s-token"
PROGRAMS = Path(sys.executable).parent
# The first frame after every chart in sight, or the projector, has been drawn.
DRAWN = """() => new Promise(function look(resolve) {
    const all = [...document.querySelectorAll(".chart, canvas")];
    const seen = all.filter((each) => each.getBoundingClientRect().top < innerHeight);
    const done = seen.length && seen.every((each) => each.dataset.drawn);
    const finish = () => setTimeout(() => resolve(performance.now()));
    requestAnimationFrame(done ? finish : () => look(resolve));
})"""
TURNING = """async () => {
    const [canvas, start] = [document.querySelector("canvas"), performance.now()];
    for (let frame = 0; frame < 60; frame++) {
        canvas.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft" }));
        await new Promise(requestAnimationFrame);
    }
    return 60000 / (performance.now() - start);
}"""


def log_runs(home, runs, points):
    random = np.random.default_rng(0)
    for number in range(runs):
        settings = {"lr": 10 ** random.uniform(-4, -1), "width": int(random.choice([16, 64]))}
        with eyecatch.start_run(f"run-{number}", settings=settings, workspace=home) as run:
            folder = run.run.origin("logged")
        with Curves(folder) as curves:
            for metric in ("train/loss", "valid/loss", "valid/auc"):
                steps = np.arange(points)
                values = (steps + 10) ** -random.uniform(0.1, 0.5) + random.normal(0, 0.01, points)
                curves.extend(metric, steps, values, 1e9 + steps)


@contextmanager
def started(*command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*map(str, command), "--port", str(port)], **quiet) as process:
        try:
            yield port
        finally:
            process.terminate()


def workbench(home):
    return started(PROGRAMS / "eyecatch", "ui", "--workspace", home, "--token", TOKEN)


def wait_for(port, path, text):
    while True:
        with suppress(OSError):
            connection = HTTPConnection("127.0.0.1", port)
            connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
            if text in connection.getresponse().read():
                return
        time.sleep(0.005)


def time_start(start, path, text):
    began = time.perf_counter()
    with start() as port:
        wait_for(port, path, text)
        return time.perf_counter() - began


def compare_starts(folder):
    log_runs(home := folder / "few", 10, 1000)
    for record in eyecatch.list_runs(workspace=home):
        eyecatch.export_run(
            record.name, tensorboard=folder / "events" / record.name, workspace=home
        )

    def tensorboard():
        return started(
            PROGRAMS / "tensorboard", "--logdir", folder / "events", "--host", "127.0.0.1"
        )

    trials = {
        "Eyecatch, the page that lists 10 runs": (lambda: workbench(home), "/", b"run-9"),
        "TensorBoard, its empty page": (tensorboard, "/", b"<html"),
        "TensorBoard, the list of those runs": (tensorboard, "/data/runs", b"run-9"),
    }
    rounds = [[time_start(*trial) for trial in trials.values()] for _ in range(2 * ROUNDS + 1)]
    for name, seconds in zip(trials, zip(*rounds, strict=True), strict=True):
        print(f"{name:44}{median(seconds):6.2f} s after its start")


def time_page(browser, name, home, path, turns=False):
    """Each visit is a new server's first, in a browser that has never drawn a chart or that has."""
    firsts, laters, rates = [], [], []
    for times in (firsts, laters) * ROUNDS:
        with (
            workbench(home) as port,
            browser.new_context(viewport={"width": 1440, "height": 900}) as context,
        ):
            wait_for(port, "/api/jobs", b'"slots"')
            (page := context.new_page()).goto(f"http://127.0.0.1:{port}/datasets?token={TOKEN}")
            if times is laters:
                page.goto(f"http://127.0.0.1:{port}/run?name=run-0")
            time.sleep(1)
            page.goto(f"http://127.0.0.1:{port}{path}", wait_until="commit")
            times.append(page.evaluate(DRAWN) / 1000)
            rates += [page.evaluate(TURNING)] if turns else []
    turning = f", turning at {median(rates):.0f} frames a second" if turns else ""
    first, later = median(firsts), median(laters)
    print(f"{name:44}{first:6.2f} s in a new browser, {later:.2f} s otherwise{turning}")


def main():
    # An installed package has its bytecode, as TensorBoard does.
    compileall.compile_dir(Path(eyecatch.__file__).parent, quiet=1)
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        compare_starts(folder := Path(scratch))
        log_runs(many := folder / "many", 1000, 1000)
        log_runs(long := folder / "long", 10, 1_000_000)
        with eyecatch.start_run("items", workspace=long) as run:
            random = np.random.default_rng(0)
            pictures = random.integers(256, size=(100_000, 1, 1, 3), dtype=np.uint8)
            run.embedding("items", random.normal(size=(100_000, 64)), thumbnails=list(pictures))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        time_page(browser, "10 runs of 1,000 points", folder / "few", "/?top=25")
        time_page(browser, "1,000 runs, the first 8 drawn", many, "/")
        time_page(browser, "1,000 runs, all drawn", many, "/?top=1000")
        time_page(browser, "10 runs of 1M points", long, "/?top=25")
        time_page(
            browser,
            "100,000 items in the projector",
            long,
            "/run/embeddings?name=items&axes=3",
            True,
        )
        write_shop(folder / "shop")
        eyecatch.add_dataset(folder / "shop" / "shop.toml", workspace=many)
        job = eyecatch.queue_train(
            "demo", settings={"epochs": 10**6, "patience": 10**6}, workspace=many
        )
        try:
            time_page(browser, "1,000 runs, while dicm trains", many, "/")
        finally:
            eyecatch.cancel_job(job.id, workspace=many)


if __name__ == "__main__":
    main()
