"""What a run records, and reading it back. Nothing here needs torch or knows a model."""

from eyecatch.tracking.curves import Curves
from eyecatch.tracking.runs import Run, RunRecord, create_run, list_runs, open_run

__all__ = ["Curves", "Run", "RunRecord", "create_run", "list_runs", "open_run"]
