"""Using a trained model: its inputs, its saved weights, its scores and their metrics.

Only the metrics are exported here, because they need no torch.
"""

from eyecatch.scoring.labelled_metrics import ClassMetrics, MatchMetrics
from eyecatch.scoring.metrics import EventMetrics, Metrics

Measured = EventMetrics | MatchMetrics | ClassMetrics
"""The metrics of any kind of model. Each has fields that tell it from the others."""

__all__ = ["Measured", "Metrics"]
