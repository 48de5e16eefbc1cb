"""A classifier's confusion matrix and mistakes, laid out for a person to read."""

from heapq import nlargest

from eyecatch.cli.display import print_table
from eyecatch.tracking.confusions import Confusion

MOST_COLUMNS = 15
SHOWN_ROWS = 10


def print_confusion(confusion: Confusion) -> None:
    """With too many classes for a matrix, show its largest cells off the diagonal."""
    classes = confusion.classes
    rows = list(zip(classes, confusion.matrix, strict=True))
    if len(classes) <= MOST_COLUMNS:
        print_table(["class \\ predicted", *classes], [[name, *counts] for name, counts in rows])
    elif confusion.mistakes:
        cells = (
            (name, guess, count)
            for name, counts in rows
            for guess, count in zip(classes, counts, strict=True)
            if count and guess != name
        )
        commonest = nlargest(SHOWN_ROWS, cells, key=lambda cell: cell[2])
        print_table(["class", "predicted", "files"], commonest, left=2)
    if mistakes := confusion.mistakes[:SHOWN_ROWS]:
        print_table(
            ["most confident mistakes", "class", "predicted", "score"],
            [[each.path, each.label, each.prediction, each.score] for each in mistakes],
            left=3,
        )
