"""Turns a log's text into points."""

import re

from eyecatch.tracking.curves import Curves

STEP = re.compile(r"\b(?:iteration|step|epoch)[ :=]+(\d{1,15})", re.IGNORECASE)
PAIR = re.compile(r"\b([A-Za-z]\w{0,40}) *[:=] *(-?\d+\.\d+(?:e[-+]?\d+)?)")


class LogReader:
    """Takes text in pieces of any size."""

    def __init__(self, curves: Curves) -> None:
        self._curves, self._rest, self._count = curves, "", 0

    def feed(self, text: str) -> None:
        *lines, self._rest = re.split(r"[\r\n]", self._rest + text)
        for line in lines:
            step = STEP.search(line)
            for name, value in PAIR.findall(line):
                self._curves.add(name, int(step[1]) if step else self._count, float(value))
            self._count += 1
