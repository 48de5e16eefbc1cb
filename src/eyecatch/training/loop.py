"""The training loop."""

import math
import time
from threading import Event
from typing import Any

import torch
from torch import Tensor

from eyecatch.errors import EyecatchError, Interrupted
from eyecatch.models import TrainingSettings
from eyecatch.progress import Bar, notify, progress_bar
from eyecatch.tracking import Run
from eyecatch.training.checkpoints import load_checkpoint, save_checkpoint
from eyecatch.training.process import deferred_signals, reused_memory, using_threads
from eyecatch.training.task import Task

LOG_EVERY = 10
LONG_EPOCH = 1000
MOST_VALIDATIONS = 8
PATIENT_STEPS = 100


def fit(
    task: Task[Any], settings: TrainingSettings, run: Run, threads: int | None
) -> dict[str, Any]:
    """Train a claimed run, from its checkpoint if it has one, and record how that ends."""
    with deferred_signals() as stop, using_threads(threads), reused_memory():
        try:
            result = _Loop(task, settings, run, stop).train()
        except KeyboardInterrupt:
            run.update(state="interrupted")
            raise
        except Exception as error:
            run.update(state="failed", error=str(error))
            raise
        run.update(state="done", result=result)
        run.checkpoint.unlink(missing_ok=True)
        return result


class _Loop:
    def __init__(self, task: Task[Any], settings: TrainingSettings, run: Run, stop: Event) -> None:
        self.task, self.settings, self.run, self.stop = task, settings, run, stop
        self.at = load_checkpoint(run.checkpoint, task.state())
        record = run.record()
        resumes = [self.at.step] if self.at.step or run.curves.metrics() else []
        run.update(state="running", error=None, resumed_at=record.resumed_at + resumes)
        run.curves.rewind(self.at.step)
        self.name = record.name
        self.epoch_steps = math.ceil(task.rows["train"] / settings.batch_size)
        most = settings.epochs * self.epoch_steps
        self.last_step = min(most, settings.max_steps or most)
        self.saved = time.monotonic()
        # Kept on the device until they are logged, so that a step never waits for a GPU.
        self.losses: list[Tensor] = []

    def train(self) -> dict[str, Any]:
        at = self.at
        while not self._finished():
            self._train_epoch()
        with progress_bar("Testing", self.task.rows["test"]) as bar:
            test = self.task.test(self.run.weights, bar.advance)
        return {
            "valid": at.best,
            "test": test,
            "best_step": at.best_step,
            "steps": at.step,
            "epochs": at.step / self.epoch_steps,
            "samples_per_second": at.samples / at.seconds,
        }

    def _train_epoch(self) -> None:
        at = self.at
        if self._validation_due():
            self._validate()
            return
        epoch, done = divmod(at.step, self.epoch_steps)
        with progress_bar(f"Epoch {epoch + 1}", self.epoch_steps) as bar:
            bar.advance(done)
            clock = time.perf_counter()
            for batch in self.task.batches(epoch, done * self.settings.batch_size):
                self.losses.append(self.task.learn(batch, at.step))
                at.step, at.samples = at.step + 1, at.samples + len(batch)
                bar.advance()
                due = self._validation_due()
                if due or at.step % LOG_EVERY == 0:
                    bar.describe(f"Epoch {epoch + 1}, loss {self._log_loss():.4f}")
                at.seconds += time.perf_counter() - clock
                if due:
                    return
                self._stop_if_asked()
                if time.monotonic() - self.saved >= self.settings.checkpoint_seconds:
                    self._checkpoint()
                clock = time.perf_counter()

    def _finished(self) -> bool:
        at = self.at
        # An epoch of a small dataset is a few steps, too few to tell that learning has ended.
        stale = at.stale >= self.settings.patience and at.step - at.best_step >= PATIENT_STEPS
        return at.validated_step == at.step and (stale or at.step == self.last_step)

    def _validation_due(self) -> bool:
        step, steps, every = self.at.step, self.epoch_steps, self.settings.validate_every
        if step == self.at.validated_step:
            return False
        if step == self.last_step:
            return True
        if every:
            return step % every == 0
        parts = min(math.ceil(steps / LONG_EPOCH), MOST_VALIDATIONS)
        return step * parts // steps > (step - 1) * parts // steps

    def _validate(self) -> None:
        at = self.at
        with progress_bar("Validating", self.task.rows["valid"]) as bar:
            metrics = self.task.validate(lambda rows: self._advance(bar, rows))
        points = {name: value for name, value in metrics.items() if isinstance(value, float)}
        if any(map(math.isnan, points.values())):
            raise self._diverged(at.step)
        for name, value in points.items():
            self.run.curves.log(f"valid/{name}", at.step, value)
        at.validated_step, at.stale = at.step, at.stale + 1
        if at.best is None or self.task.merit(metrics) > self.task.merit(at.best):
            at.best, at.best_step, at.stale = metrics, at.step, 0
            self.task.save(self.run.weights)
            self.run.update(result={"valid": metrics, "best_step": at.step})
        self._checkpoint()
        line = f"epoch {at.step / self.epoch_steps:5.2f}   valid {self.task.describe(metrics)}"
        notify(line if at.stale else f"{line}   best")

    def _advance(self, bar: Bar, rows: int) -> None:
        bar.advance(rows)
        self._stop_if_asked()

    def _collect_losses(self) -> None:
        first = self.at.step - len(self.losses) + 1
        for step, loss in enumerate(self.losses, first):
            if not math.isfinite(value := float(loss)):
                raise self._diverged(step)
            self.at.losses.append(value)
        self.losses.clear()

    def _log_loss(self) -> float:
        self._collect_losses()
        mean = sum(self.at.losses) / len(self.at.losses)
        self.run.curves.log("train/loss", self.at.step, mean)
        self.at.losses.clear()
        return mean

    def _checkpoint(self) -> None:
        self._collect_losses()
        state = self.task.state()
        if not torch.stack([tensor.sum() for tensor in state.values()]).isfinite().all():
            raise self._diverged(self.at.step)
        save_checkpoint(self.run.checkpoint, self.at, state)
        self.saved = time.monotonic()

    def _stop_if_asked(self) -> None:
        if self.stop.is_set():
            self._checkpoint()
            raise Interrupted(self.name, self.at.step)

    def _diverged(self, step: int) -> EyecatchError:
        return EyecatchError(
            f'the run "{self.name}" failed at step {step}: its loss or weights are not finite.',
            "Train again with a lower lr and table_lr. What the run had saved is intact.",
        )
