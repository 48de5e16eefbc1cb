"""Where a classifier goes wrong, as a run stores it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

KEPT_MISTAKES = 100


class Mistake(BaseModel):
    """A file that was given another class than its own."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    path: str
    label: str
    prediction: str
    score: float
    """The probability of `prediction`."""


class Confusion(BaseModel):
    """Which classes are taken for which."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    classes: list[str]
    matrix: list[list[int]]
    """A row for each true class, and a column for each predicted one."""
    mistakes: list[Mistake]
    """The most confident first. A wrong label in the data tends to show here."""

    @classmethod
    def of(
        cls,
        classes: list[str],
        paths: Sequence[str],
        labels: "NDArray[np.int64]",
        scores: "NDArray[np.float64]",
    ) -> "Confusion":
        """Count from probabilities `[files, classes]`."""
        import numpy as np  # A script that only logs does without it.

        guesses, confidence = scores.argmax(1), scores.max(1)
        matrix = np.zeros((len(classes), len(classes)), np.int64)
        np.add.at(matrix, (labels, guesses), 1)
        order = np.argsort(-confidence, kind="stable")
        mistakes = [
            Mistake(
                path=paths[row],
                label=classes[labels[row]],
                prediction=classes[guesses[row]],
                score=confidence[row],
            )
            for row in order[(guesses != labels)[order]][:KEPT_MISTAKES]
        ]
        return cls(classes=classes, matrix=matrix.tolist(), mistakes=mistakes)
