"""Curves from the text that a training program prints."""

from eyecatch.tracking.logs.patterns import check_pattern
from eyecatch.tracking.logs.reader import LogReader

__all__ = ["LogReader", "check_pattern"]
