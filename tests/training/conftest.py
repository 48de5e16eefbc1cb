import subprocess
import sys
import time

import psutil
import pytest

import eyecatch


class Trainer:
    """Training as a process of its own, and what it leaves behind."""

    @staticmethod
    def words(name, settings, dataset="demo"):
        changes = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
        return ["-m", "eyecatch", "train", dataset, "--name", name, *changes]

    def start(self, name, settings, *more, **options):
        return self.spawn([sys.executable, *self.words(name, settings), *more], **options)

    @staticmethod
    def spawn(command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return psutil.Popen(list(map(str, command)), text=True, **pipes, **options)

    @staticmethod
    def wait_for_step(process, name, step, workspace=None):
        while process.poll() is None:
            if name in (run.name for run in eyecatch.list_runs(workspace=workspace)):
                curves = eyecatch.open_run(name, workspace=workspace).curves
                if curves.metrics() and (curves.read("train/loss")["step"] >= step).any():
                    return
            time.sleep(0.02)
        pytest.fail(process.communicate()[1])

    @staticmethod
    def outcome(name, workspace=None):
        """All that a run leaves behind, but for its clock and its traffic."""
        from eyecatch.ranks.exchange import Exchange
        from eyecatch.scoring.shards import load_shards

        run = eyecatch.open_run(name, workspace=workspace)
        result = run.record().result | {"samples_per_second": None, "traffic": None}
        curves = {
            name: run.curves.read(name)[["step", "value"]].tolist() for name in run.curves.metrics()
        }
        weights, _ = load_shards(run.weights, Exchange())
        return result, curves, {name: each.numpy().tobytes() for name, each in weights.items()}

    @staticmethod
    def survivors(processes):
        """Those that haven't ended, after a moment for their parents to notice."""
        _, alive = psutil.wait_procs(processes, timeout=0.2)
        return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture(scope="session")
def trainer():
    return Trainer()
