"""What a run records, and reading it back. Nothing here knows a model, or needs torch to load."""

from eyecatch.tracking.curves import Curves
from eyecatch.tracking.histograms import Histogram, Histograms
from eyecatch.tracking.recorder import Recorder
from eyecatch.tracking.runs import Run, RunRecord, create_run, find_run, list_runs, open_run

__all__ = [
    "Curves",
    "Histogram",
    "Histograms",
    "Recorder",
    "Run",
    "RunRecord",
    "create_run",
    "find_run",
    "list_runs",
    "open_run",
]
