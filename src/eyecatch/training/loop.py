"""The training loop."""

import math
import time
from threading import Event
from typing import Any

import torch
from torch import Tensor

from eyecatch.errors import EyecatchError, Interrupted
from eyecatch.interrupts import deferred_signals
from eyecatch.models.settings import LoopSettings, TrainingSettings
from eyecatch.progress import Bar, notify, progress_bar
from eyecatch.tracking import Recorder, Run
from eyecatch.training.checkpoints import load_checkpoint, save_checkpoint
from eyecatch.training.process import reused_memory, using_threads
from eyecatch.training.task import Task

LOG_EVERY = 10
SHORT_EPOCH, LONG_EPOCH = 10, 1000
MOST_VALIDATIONS = 8
PATIENT_STEPS = 100


def fit(
    task: Task[Any], settings: LoopSettings, run: Run | None, threads: int | None
) -> dict[str, Any]:
    """Train a claimed run, from its checkpoint if it has one, and record how that ends.

    Every rank calls this, and only the leader has the run.
    """
    with deferred_signals() as stop, using_threads(threads), reused_memory():
        with Recorder(run) as recorder:
            result = _Loop(task, settings, recorder, stop).train()
            if run:
                result = run.record().result | result
                run.update(result=result)
        if run:
            run.drop(run.checkpoint)
        return dict(task.exchange.announce(result))


def _histograms_due(step: int) -> bool:
    """At the first step, every 100, and later 16 times for each doubling of the steps."""
    return step == 1 or step % (100 << max((step // 100).bit_length() - 5, 0)) == 0


class _Loop:
    """Every rank takes the same turns, since each turn follows from what they all know."""

    def __init__(
        self, task: Task[Any], settings: LoopSettings, recorder: Recorder, stop: Event
    ) -> None:
        self.task, self.settings, self.recorder, self.stop = task, settings, recorder, stop
        self.run = run = recorder.run
        self.exchange = task.exchange
        self.checkpoint = run.checkpoint if run else None
        self.at = load_checkpoint(self.checkpoint, task.state(), self.exchange)
        if run:
            run.update(state="running", error=None)
        recorder.rewind(self.at.step)
        task.record_graph(recorder)
        self.name = self.exchange.announce(recorder.name)
        self.epoch_steps = math.ceil(task.rows["train"] / settings.batch_size)
        most = settings.epochs * self.epoch_steps
        self.last_step = min(most, settings.max_steps or most)
        self.saved = time.monotonic()
        # Kept on the device until they are logged, so that a step never waits for a GPU.
        self.losses: list[Tensor] = []

    def train(self) -> dict[str, Any]:
        at, task = self.at, self.task
        with progress_bar("Training", self.last_step, bound=True) as whole:
            whole.advance(at.step)
            while not self._finished():
                self._train_epoch(whole)
        result: dict[str, Any] = {}
        if task.rows["test"]:
            with progress_bar("Testing", task.rows["test"]) as bar:
                result = {"valid": at.best, "test": task.test(self.run, bar.advance)}
        task.record_embeddings(self.recorder, at.best_step)
        self._collect_counts()
        return result | {
            "best_step": at.best_step,
            "steps": at.step,
            "epochs": at.step / self.epoch_steps,
            "samples_per_second": at.samples / at.seconds,
            **task.report(at.counts),
        }

    def _train_epoch(self, whole: Bar) -> None:
        at, size = self.at, self.settings.batch_size
        if self._validation_due():
            self._validate()
            return
        epoch, done = divmod(at.step, self.epoch_steps)
        with progress_bar(f"Epoch {epoch + 1}", self.epoch_steps) as bar:
            bar.advance(done)
            clock = time.perf_counter()
            for batch in self.task.batches(epoch, done * size):
                rows = min(size, self.task.rows["train"] - at.step % self.epoch_steps * size)
                self.losses.append(self.task.learn(batch, at.step) / rows)
                at.step, at.samples = at.step + 1, at.samples + rows
                bar.advance()
                whole.advance()
                due = self._validation_due()
                if logged := due or at.step % LOG_EVERY == 0:
                    bar.describe(f"Epoch {epoch + 1}, loss {self._log_loss():.4f}")
                if not due and _histograms_due(at.step):
                    self.task.record_histograms(self.recorder, at.step)
                at.seconds += time.perf_counter() - clock
                if due:
                    self.task.record_histograms(self.recorder, at.step)
                    return
                # Asking the other ranks at every step would cost them all a wait.
                if logged or self.exchange.ranks == 1:
                    self._pause_if_due()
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
        if step == self.last_step or not self.task.rows["valid"]:
            return step == self.last_step
        if every:
            return step % every == 0
        if steps < SHORT_EPOCH:
            return step % (steps * math.ceil(SHORT_EPOCH / steps)) == 0
        parts = min(math.ceil(steps / LONG_EPOCH), MOST_VALIDATIONS)
        return step * parts // steps > (step - 1) * parts // steps

    def _validate(self) -> None:
        at, task = self.at, self.task
        task.freeze()
        if not task.rows["valid"]:
            # With nothing to choose by, the last weights are kept, if they pass as a checkpoint.
            self._checkpoint()
            task.save(self.run)
            at.validated_step = at.best_step = at.step
            return
        with progress_bar("Validating", task.rows["valid"]) as bar:
            metrics = task.validate(lambda rows: self._advance(bar, rows))
        points = {name: value for name, value in metrics.items() if isinstance(value, float)}
        self._require_finite(all(map(math.isfinite, points.values())), at.step)
        self.recorder.log({f"valid/{name}": value for name, value in points.items()}, at.step)
        at.validated_step, at.stale = at.step, at.stale + 1
        if at.best is None or task.merit(metrics) > task.merit(at.best):
            at.best, at.best_step, at.stale = metrics, at.step, 0
            task.save(self.run)
            if self.run:
                self.run.update(result={"valid": metrics, "best_step": at.step})
        self._checkpoint()
        line = f"epoch {at.step / self.epoch_steps:5.2f}   valid {task.describe(metrics)}"
        notify(line if at.stale else f"{line}   best")

    def _advance(self, bar: Bar, rows: int) -> None:
        bar.advance(rows)
        self._pause_if_due()

    def _collect_losses(self) -> None:
        if not self.losses:
            return
        losses = self.exchange.collect(torch.stack(self.losses).cpu()).sum(0).tolist()
        for step, loss in enumerate(losses, self.at.step - len(losses) + 1):
            self._require_finite(math.isfinite(loss), step)
        self.at.losses += losses
        self.losses.clear()

    def _collect_counts(self) -> None:
        for counts in self.exchange.gather(self.task.take_counts()):
            self.at.counts.update(counts)

    def _log_loss(self) -> float:
        self._collect_losses()
        mean = sum(self.at.losses) / len(self.at.losses)
        self.recorder.scalar("train/loss", mean, self.at.step)
        self.at.losses.clear()
        return mean

    def _checkpoint(self) -> None:
        self._collect_losses()
        self._collect_counts()
        state = self.task.state()
        sums = torch.stack([tensor.sum() for tensor in (state.copied | state.divided).values()])
        (diverged,) = self.exchange.anyone(not sums.isfinite().all())
        self._require_finite(not diverged, self.at.step)
        save_checkpoint(self.checkpoint, self.at, state, self.exchange)
        self.saved = time.monotonic()

    def _pause_if_due(self) -> None:
        """Save a checkpoint if any rank finds it time, and stop if any was asked to."""
        late = time.monotonic() - self.saved >= self.settings.checkpoint_seconds
        stop, late = self.exchange.anyone(self.stop.is_set(), late)
        if stop or late:
            self._checkpoint()
        if stop:
            raise Interrupted(self.name, self.at.step)

    def _require_finite(self, finite: bool, step: int) -> None:
        """The leader speaks for all, and its failure ends the others."""
        if not finite and self.run:
            rates = "lr and table_lr" if isinstance(self.settings, TrainingSettings) else "lr"
            raise EyecatchError(
                f'the run "{self.name}" failed at step {step}: its loss or weights are not finite.',
                f"Train again with a lower {rates}. What the run had saved is intact.",
            )
