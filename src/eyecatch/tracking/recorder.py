"""What a training program writes into its run: built-in training, and anyone's script."""

import operator
import os
import struct
import threading
from collections.abc import Callable, Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

from eyecatch.errors import EyecatchError
from eyecatch.tracking.curves import Curves
from eyecatch.tracking.histograms import Histogram, Histograms
from eyecatch.tracking.runs import Run
from eyecatch.tracking.settings import plain_settings
from eyecatch.workspace import write_record

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch import nn


class Recorder:
    """Writes to a claimed run. All that a call stores outlives a kill, once the call returns.

    With no run, as on every rank but the first, it takes the same calls and stores nothing.
    Values may be Python or NumPy numbers, or tensors on any device.
    """

    def __init__(
        self,
        run: Run | None,
        release: Callable[[], object] = lambda: None,
        *,
        resumes: bool = False,
    ) -> None:
        """If it `resumes`, a curve with no steps counts on from its stored points."""
        self.run, self._release, self._resumes = run, release, resumes
        self._owner = os.getpid()
        self._curves = Curves(run.origin("logged")) if run else None
        self._histograms = Histograms(run.origin("logged")) if run else None
        self._steps: dict[str, int] = {}
        self._lock = threading.Lock()
        self._finished = False

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.finish(error)

    @property
    def name(self) -> str | None:
        return self.run.record().name if self.run else None

    def scalar(self, name: str, value: SupportsFloat, step: int | None = None) -> None:
        """Add a point to a curve. Without `step`, it is the one after that curve's last."""
        with self._lock:
            if (curves := self._curves) is None:
                return self._refuse_if_finished()
            if step is None:
                step = self._steps[name] + 1 if name in self._steps else self._next_step(name)
            try:
                number = value if isinstance(value, float) else _number(value)
                curves.add(name, step, number)
            except (struct.error, TypeError, ValueError, RuntimeError):
                raise EyecatchError(
                    f'"{name}" got the value {value!r:.60} at step {step!r:.20}.',
                    "Give one number as the value, and a whole number as the step.",
                ) from None
            self._steps[name] = step
            return None

    def log(self, values: Mapping[str, SupportsFloat], step: int | None = None) -> None:
        """Add a point to each of several curves."""
        for name, value in values.items():
            self.scalar(name, value, step)

    def histogram(self, name: str, values: Any, step: int) -> None:
        """Record how the values of an array or a tensor are spread."""
        with self._lock:
            if self._histograms is None:
                return self._refuse_if_finished()
            try:
                histogram = Histogram.of(_array(values), operator.index(step))
            except (TypeError, ValueError):
                raise EyecatchError(
                    f'"{name}" got the values {values!r:.60} at step {step!r:.20}.',
                    "Give an array of numbers, and a whole number as the step.",
                ) from None
            return self._histograms.add(name, histogram)

    def graph(self, model: "nn.Module", *args: Any, **kwargs: Any) -> None:
        """Record a torch model's modules and their links, by calling it once on these inputs."""
        self.graph_of_call(model, lambda: model(*args, **kwargs))

    def graph_of_call(self, model: "nn.Module", call: Callable[[], object]) -> None:
        """Do the same for a model that is used through other methods than `forward`."""
        if self.run:
            from eyecatch.tracking.tracing import trace  # Only this needs torch.

            write_record(self.run.folder / "graph.json", trace(model, call).model_dump())

    def embedding(
        self,
        name: str,
        vectors: Any,
        *,
        labels: Sequence[object] | None = None,
        thumbnails: Sequence[Any] | None = None,
        step: int = 0,
    ) -> None:
        """Store `[points, dim]` for the projector, in place of an earlier one of that name.

        A thumbnail is a path, an image file's bytes, a Pillow image, an array, or `None`.
        """
        if self.run:
            labels = labels.tolist() if labels is not None and hasattr(labels, "tolist") else labels
            pictures = None if thumbnails is None else [_untorched(each) for each in thumbnails]
            self.run.embeddings.add(name, _array(vectors), labels, pictures, step)

    def settings(self, values: Any) -> None:
        """Add to the run's settings, from a mapping, an `argparse` namespace or a dataclass."""
        if self.run:
            self.run.update(settings=self.run.record().settings | plain_settings(values))

    def note(self, text: str) -> None:
        """Add a paragraph to the run's notes."""
        if self.run:
            self.run.add_note(text)

    def rewind(self, step: int) -> None:
        """Forget the points and histograms after `step`, to go on from a checkpoint of it."""
        if self.run and self._curves and self._histograms:
            resumed = [step] if step or self._curves.names() else []
            self.run.update(resumed_at=self.run.record().resumed_at + resumed)
            self._curves.rewind(step)
            self._histograms.rewind(step)
            self._steps.clear()

    def finish(self, error: BaseException | None = None) -> None:
        """End the run as done, or as `error` says. A second call does nothing, nor a fork's."""
        if os.getpid() != self._owner:
            return
        with self._lock:
            curves, histograms = self._curves, self._histograms
            self._curves, self._histograms, self._finished = None, None, True
        if not (self.run and curves and histograms):
            return
        try:
            curves.close()
            histograms.close()
            if (step := curves.superseded_from) is not None:
                self.run.update(resumed_at=[*self.run.record().resumed_at, step])
            if error is None or (isinstance(error, SystemExit) and not error.code):
                self.run.update(state="done")
            elif isinstance(error, KeyboardInterrupt):
                self.run.update(state="interrupted")
            else:
                told = isinstance(error, EyecatchError)
                self.run.update(state="failed", error=str(error) if told else repr(error))
        finally:
            self._release()

    def _next_step(self, name: str) -> int:
        assert self._curves
        return (
            int(self._curves.read(name)["step"].max(initial=-1)) + 1
            if self._resumes and name in self._curves
            else 0
        )

    def _refuse_if_finished(self) -> None:
        if self._finished and self.run:
            raise EyecatchError(
                f'the run "{self.name}" has been finished.', "Log inside its `with` block."
            )


def _number(value: Any) -> float:
    # `float` would warn of a tensor that has a gradient.
    return float(value.item() if hasattr(value, "item") else value)


def _untorched(values: Any) -> Any:
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    tensor = tensor.coalesce().values() if tensor.is_sparse else tensor
    # NumPy has no bf16.
    return (
        tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor
    ).numpy()


def _array(values: Any) -> "NDArray[Any]":
    import numpy as np

    return np.asarray(_untorched(values))
