import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import eyecatch

PATIENCE = 60


class Bench:
    """A test's workers and jobs, all in its own folder."""

    def __init__(self, folder):
        self.folder, self.workers = folder, []

    def worker(self, *words, ready=True):
        command = [sys.executable, "-m", "eyecatch", "worker", *map(str, words)]
        self.workers.append(process := psutil.Popen(command, stderr=subprocess.DEVNULL))
        if ready:
            self.until(lambda: (w := eyecatch.find_worker()) and w.process.pid == process.pid)
        return process

    @staticmethod
    def drain(slots=1, **options):
        eyecatch.run_worker(slots, until_empty=True, **options)
        eyecatch.wait_jobs(timeout=PATIENCE)
        return eyecatch.list_jobs()

    @staticmethod
    def shell(script, **options):
        return eyecatch.submit_job(["sh", "-c", script], **options).id

    def gated(self, name, **options):
        """A job that notes its start, and goes on until `open(name)`."""
        script = f"echo {name} >> notes; until [ -e {name} ]; do sleep 0.02; done"
        return self.shell(script, **options)

    def open(self, *names):
        for name in names:
            (self.folder / name).touch()

    def notes(self):
        path = self.folder / "notes"
        return path.read_text().split() if path.exists() else []

    @staticmethod
    def wait(*ids):
        return eyecatch.wait_jobs(ids or None, timeout=PATIENCE)

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return result

    def processes(self):
        """All that live in this test's folder: workers, runners, commands and their children."""
        return [
            process
            for process in psutil.process_iter(["cwd", "status"])
            if process.info["cwd"] == str(self.folder)
            and process.info["status"] != psutil.STATUS_ZOMBIE
            and process != psutil.Process()
        ]

    def sleepers(self):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [process] * (process.cmdline() == ["sleep", "600"])
        return found


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    yield (bench := Bench(tmp_path))
    for worker in bench.workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()
        worker.wait()
    eyecatch.cancel_jobs(job.id for job in eyecatch.list_jobs())
