"""Curves from the text that a training program prints.

Text becomes `lines`, and rows of `tables` become lines too. The `grammar` or a user's `patterns`
give each line a form. The `reader` decides which lines are reports, the `clock` at which step they
stand, and `tracks` which point each value becomes.
"""

from eyecatch.tracking.logs.patterns import check_pattern
from eyecatch.tracking.logs.reader import LogReader

__all__ = ["LogReader", "check_pattern"]
