"""The model server: id tables and feature towers, which answer each distinct id once a step.

A worker sends ids and gets narrow vectors back, so raw features never leave their owner.
"""

from eyecatch.ams.selection import Selection, bucket, deduplicate, end_to_end
from eyecatch.ams.server import FrozenServer, Server, TrainingServer
from eyecatch.ams.tables import TableLayout

__all__ = [
    "FrozenServer",
    "Selection",
    "Server",
    "TableLayout",
    "TrainingServer",
    "bucket",
    "deduplicate",
    "end_to_end",
]
