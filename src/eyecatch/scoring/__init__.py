"""Using a trained model: its inputs, its saved weights, its scores and their metrics.

Only the metrics are exported here, because they need no torch.
"""

from eyecatch.scoring.metrics import Metrics

__all__ = ["Metrics"]
