"""Which rows of a version an earlier one had.

Taken end to end, the training, validation and test rows of a version are the first rows of every
version that is appended to it. Only the borders between the splits move.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from eyecatch.data.fingerprints import fingerprint_of


@dataclass(frozen=True)
class Ancestor:
    """What later versions remember of one, which may itself be removed."""

    fingerprint: str
    trained: int
    """Its training rows."""
    rows: int
    """Its rows of all splits."""
    values: list[int]
    """For each categorical column, the table rows that training on all of those takes."""

    @property
    def fingerprint_with_held_out(self) -> str:
        return fingerprint_of(self.fingerprint, "with held-out rows")


def rows_trained_by(fingerprint: str, lineage: Iterable[Ancestor]) -> int | None:
    """Count the rows that a model has seen, if its dataset's fingerprint is among these."""
    for ancestor in lineage:
        if fingerprint == ancestor.fingerprint:
            return ancestor.trained
        if fingerprint == ancestor.fingerprint_with_held_out:
            return ancestor.rows
    return None
